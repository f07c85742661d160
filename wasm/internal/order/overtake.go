package order

// Overwrites reports whether t leaves nothing of what an older write does, so that it may go past it. Nothing passes
// on a Serial key.
func (t *Ties) Overwrites(older *Ties) bool {
	return !t.Serial() && !older.Serial() &&
		(t.replaces(older) || t.whole && t.url.line != nil && t.url.line == older.url.line && t.credential == older.credential)
}

// Overwriter returns the write right behind t, if that overwrites it.
func (t *Ties) Overwriter() ID {
	for _, next := range [...]*ticket{t.url.Next.Get(), t.latestURL.Next.Get()} {
		if next != nil && next.ties.Overwrites(t) {
			return next.ties.id
		}
	}
	return 0
}

// Ahead returns the write right ahead of t on its URL.
func (t *Ties) Ahead() ID { return t.url.Previous.Get().id() }

// AllAhead returns the writes that t waits for on its URL and its Latest key. One may be named twice.
func (t *Ties) AllAhead() (ids []ID) {
	for _, own := range [...]*ticket{&t.url, &t.write} {
		for n := own.Previous; n != nil; n = n.Previous {
			if !own.runsWith(n.Item) {
				ids = append(ids, n.Item.ties.id)
			}
		}
	}
	return ids
}

// Rivals visits the writes that could undo one made elsewhere. One clashes with it if either would
// replace the other, unless it has a Serial key. The visit may take its own write off the lines, and no other.
func (b *Book) Rivals(c *Call, visit func(id ID, clashes bool)) {
	part := parseSpan(c.Range)
	for i, key := range [...]string{latestURLLine + c.Resource + " " + c.Latest, urlLine + c.Resource} {
		if l := b.lines[key]; l != nil {
			l.tickets.Each(func(own *ticket) {
				if t := own.ties; part.overlaps(&t.span) {
					visit(t.id, !t.Serial() && (i == 0 && t.collapsible || i == 1 && (t.whole || c.whole())))
				}
			})
		}
	}
}

// Obstructs reports whether a write waits for t on its URL or its Latest key.
func (t *Ties) Obstructs() bool {
	return t.write.Next != nil || t.url.Next != nil && !t.url.runsWith(t.url.line.tickets.Tail.Item)
}
