package order

// Replaceable returns the write before t on its key and URL, if nothing but its caller could tell that t went in
// its place.
func (t *Ties) Replaceable() ID {
	older := t.latestURL.Previous.Get()
	if older == nil || !t.replaces(older.ties) || !t.serial.follows(&older.ties.serial) || !t.url.follows(&older.ties.url) {
		return 0
	}
	return older.id()
}

func (t *Ties) replaces(older *Ties) bool {
	return t.latestURL.line != nil && t.latestURL.line == older.latestURL.line && t.collapsible && older.collapsible &&
		t.kind == older.kind && t.credential == older.credential
}

// Replacement returns the write after t on its key and URL.
func (t *Ties) Replacement() ID {
	if t == nil {
		return 0
	}
	return t.latestURL.Next.Get().id()
}

// follows reports whether t is right behind other, or neither is on a line.
func (t *ticket) follows(other *ticket) bool {
	return t.line == other.line && (t.line == nil || t.Previous == &other.Node)
}

// Follow makes t settle with leader. Its own followers stay behind it.
func (t *Ties) Follow(leader *Ties) {
	t.Unfollow()
	t.leader = leader
	leader.followers.PushBack(&t.following, t)
}

// Unfollow parts t from its leader, if it has one.
func (t *Ties) Unfollow() {
	t.following.Unlink()
	t.leader = nil
}

// Leader returns the call that t follows.
func (t *Ties) Leader() ID {
	if t == nil || t.leader == nil {
		return 0
	}
	return t.leader.id
}

// Followed reports whether other calls settle with this one.
func (t *Ties) Followed() bool { return t != nil && t.followers.Size > 0 }

// Followers returns everything that settles with t: its followers, and theirs.
func (t *Ties) Followers() (ids []ID) {
	if !t.Followed() {
		return nil
	}
	all := []*Ties{t}
	for next := 0; next < len(all); next++ {
		all[next].followers.Each(func(follower *Ties) { all, ids = append(all, follower), append(ids, follower.id) })
	}
	return ids
}

// Yield gives the place of a followed write to the newest write that it had replaced, and returns that one.
func (t *Ties) Yield() ID {
	newest := t.followers.First()
	t.followers.Each(func(follower *Ties) {
		if follower.number > newest.number {
			newest = follower
		}
	})
	newest.Unfollow()
	t.followers.Each(func(older *Ties) { older.Follow(newest) })
	if t.leader != nil {
		newest.Follow(t.leader)
	}
	newest.span = t.span
	theirs := newest.orderTickets()
	for i, ticket := range t.orderTickets() {
		if ticket.line != nil {
			theirs[i].line = ticket.line
			ticket.line.tickets.InsertAfter(&ticket.Node, &theirs[i].Node, theirs[i])
		}
	}
	return newest.id
}
