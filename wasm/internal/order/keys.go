package order

// keyLines are the kinds of line that the app can name by a key.
var keyLines = [...]string{readLine, writeLine, serialLine, groupLine}

// Keyed returns the calls with a Latest key and then, if all is set, those with that Serial key or in that Group. One
// may be named twice. The slice is valid until the next call.
func (b *Book) Keyed(key string, all bool) []ID {
	b.keyed = b.keyed[:0]
	for i, kind := range keyLines {
		if l := b.lines[kind+key]; l != nil && (all || i < 2) {
			l.tickets.Each(func(t *ticket) { b.keyed = append(b.keyed, t.ties.id) })
		}
	}
	return b.keyed
}

// InGroup reports whether a key is the call's Group.
func (t *Ties) InGroup(key string) bool {
	return t != nil && t.group.line != nil && t.group.line.key[len(groupLine):] == key
}

// Pause says whether the calls with a key, present and to come, are [Ties.Paused].
func (b *Book) Pause(key string, paused bool) {
	for _, kind := range keyLines {
		l := b.lineOf(kind + key)
		if l.pause.Unlink(); paused {
			b.paused.PushBack(&l.pause, l)
		}
		b.tidy(l)
	}
}

// ResumeAll ends the pause of every key.
func (b *Book) ResumeAll() {
	b.paused.Each(func(l *line) {
		l.pause.Unlink()
		b.tidy(l)
	})
}

// Paused reports whether any of the call's keys is.
func (t *Ties) Paused() bool {
	for _, own := range [...]*ticket{&t.read, &t.write, &t.serial, &t.group} {
		if own.line != nil && own.line.pause.List != nil {
			return true
		}
	}
	return false
}

// Ungroup takes a call that has ended out of its Group.
func (b *Book) Ungroup(t *Ties) {
	b.freed = b.freed[:0]
	b.leave(&t.group)
}
