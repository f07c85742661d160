package order

// originBuckets is how finely writes are told apart by origin. A collision only makes a read share less.
const originBuckets = 64

// shares finds the read that an identical one can follow.
type shares struct {
	leaders map[string]*Ties
	writes  [originBuckets]struct {
		inFlight int
		started  uint64
	}
}

type sharing struct {
	key    string // empty if the call does not share
	bucket uint32
	write  bool
	// writes is how many had been started when this read was sent; clean is false if one was then in flight.
	writes uint64
	clean  bool
}

func newSharing(c *Call) sharing {
	s := sharing{bucket: originBucket(c.Origin), write: c.Write}
	if c.Variant != "" && c.Serial == "" && !c.Write {
		s.key = c.Method + " " + c.Resource + " " + c.Variant
	}
	return s
}

// Identical returns the read on offer that asks just what t does, and whether its attempt, if it has been sent, is
// newer than every write to its origin.
func (b *Book) Identical(t *Ties) (id ID, current bool) {
	leader := b.shares.leaders[t.sharing.key]
	if leader == nil || leader == t {
		return 0, false
	}
	s := &leader.sharing
	return leader.id, s.clean && s.writes == b.shares.writes[s.bucket].started
}

// Offer lets identical reads find t, if it is one that shares.
func (b *Book) Offer(t *Ties) {
	if t.sharing.key == "" {
		return
	}
	if b.shares.leaders == nil {
		b.shares.leaders = map[string]*Ties{}
	}
	b.shares.leaders[t.sharing.key] = t
}

// Started notes that an attempt has left.
func (b *Book) Started(t *Ties) {
	w := &b.shares.writes[t.sharing.bucket]
	if t.sharing.write {
		w.inFlight++
		w.started++
	}
	t.sharing.writes, t.sharing.clean = w.started, w.inFlight == 0
}

// Ended notes that a write's attempt is over.
func (b *Book) Ended(write *Ties) { b.shares.writes[write.sharing.bucket].inFlight-- }

// Dismiss parts a shared read from one of its followers, which will share no more. It returns 0 if there is none.
func (t *Ties) Dismiss() ID {
	if !t.Followed() {
		return 0
	}
	follower := t.followers.First()
	follower.Unfollow()
	follower.sharing.key = ""
	return follower.id
}

func (s *shares) withdraw(t *Ties) {
	if key := t.sharing.key; key != "" && s.leaders[key] == t {
		delete(s.leaders, key)
	}
}
