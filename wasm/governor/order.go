package governor

import "github.com/flyball/flyball/wasm/internal/ascii"

// A line holds the calls on one key, in call order. A key's first byte says what kind of line it is.
type line struct {
	key     string
	tickets list[ticket]
}

const (
	readLine   = "r" // reads and tasks with one Latest key; only the newest is ever on it
	writeLine  = "w" // writes with one Latest key
	serialLine = "s"
	urlLine    = "u"
	twinLine   = "t" // writes with one Latest key and URL
)

type ticket struct {
	node[ticket]
	line *line
	call *call
}

// follows reports whether t is right behind other, or neither is on a line.
func (t *ticket) follows(other *ticket) bool {
	return t.line == other.line && (t.line == nil || t.previous == &other.node)
}

// ties are what binds a call to others. A call is sent only when it is first on each of its lines. Every line is
// in call order, so the oldest call is first on all of its own and there can be no deadlock.
type ties struct {
	read, write, serial, url, twin ticket
	// keyed means that it has a Serial key, or is a write with a Latest key.
	keyed  bool
	method string

	followers list[call]
	leader    *call
	sharing   sharing
}

func (t *ties) orderTickets() [4]*ticket { return [...]*ticket{&t.write, &t.serial, &t.url, &t.twin} }

func (t *ties) ordered() bool      { return t != nil && (t.keyed || t.url.line != nil) }
func (t *ties) supersedable() bool { return t != nil && t.read.line != nil }
func (t *ties) followed() bool     { return t != nil && t.followers.size > 0 }

func (t *ties) leaderOrNil() *call {
	if t == nil {
		return nil
	}
	return t.leader
}

func (t *ties) first() bool {
	return t.write.previous == nil && t.serial.previous == nil && t.url.previous == nil
}

// tie puts a new call on its lines, superseding the older read on its key.
func (g *Governor) tie(c *call, r *Request, origin string) {
	t := &ties{keyed: r.Serial != "" || r.Latest != "" && c.is(Write)}
	c.ties = t
	t.sharing = newSharing(c, r, origin)
	if r.Serial != "" {
		g.joinLine(&t.serial, c, serialLine+r.Serial)
	}
	if c.is(Ordered) {
		g.joinLine(&t.url, c, urlLine+r.resource())
	}
	switch {
	case r.Latest == "":
	case c.is(Write):
		t.method = ascii.Clone(r.Method)
		g.joinLine(&t.write, c, writeLine+r.Latest)
		g.joinLine(&t.twin, c, twinLine+r.resource()+" "+r.Latest)
	default:
		g.joinLine(&t.read, c, readLine+r.Latest)
		if older := t.read.previous.get(); older != nil {
			g.leave(older.call, CodeSuperseded)
		}
	}
}

func (g *Governor) joinLine(t *ticket, c *call, key string) {
	l := g.lines[key]
	if l == nil {
		l = &line{key: key}
		g.lines[key] = l
	}
	t.line, t.call = l, c
	l.tickets.pushBack(&t.node, t)
}

// leaveLine returns the call that is now first on the line, if that is what leaving changed.
func (g *Governor) leaveLine(t *ticket) *call {
	l, wasFirst := t.line, t.previous == nil
	if l == nil {
		return nil
	}
	t.unlink()
	t.line = nil
	if l.tickets.size == 0 {
		delete(g.lines, l.key)
	} else if wasFirst {
		return l.tickets.first().call
	}
	return nil
}

func (g *Governor) leaveReadLine(c *call) {
	if c.ties != nil {
		g.leaveLine(&c.ties.read)
	}
}

// leaveLines lets the calls behind c go on. The read line is kept, unless all is set, for as long as there is a
// body to supersede.
func (g *Governor) leaveLines(c *call, all bool) {
	if all {
		g.leaveReadLine(c)
	}
	g.shares.withdraw(c)
	for _, t := range c.ties.orderTickets() {
		if next := g.leaveLine(t); next != nil && next.state == blocked && next.ties.first() {
			g.unblock(next)
		}
	}
}

// unblock defers the advance to the timers. Advancing may refuse a call, which unblocks the next, and doing that
// in place would recurse as deep as the line is long.
func (g *Governor) unblock(c *call) {
	c.notBefore = g.now
	g.enter(c, sleeping)
}

// collapse makes the write before c on its key and URL a follower of c, if nothing can tell the difference.
func (g *Governor) collapse(c *call) {
	if c.ties.twin.previous == nil {
		return
	}
	older := c.ties.twin.previous.item.call
	a, b := older.ties, c.ties
	if !older.state.waits() || !older.is(Collapsible) || !c.is(Collapsible) || older.settled ||
		a.method != b.method || !b.serial.follows(&a.serial) || !b.url.follows(&a.url) {
		return
	}
	g.follow(older, c)
	g.leaveLines(older, true)
}

// follow joins c to leader. A collapsed write follows the write that replaced it, with its own followers behind it.
func (g *Governor) follow(c, leader *call) {
	g.enter(c, joined)
	c.ties.leader = leader
	leader.ties.followers.pushBack(&c.place, c)
}

// promote ends a write whose caller has left, and gives its place to the newest write that it had replaced.
func (g *Governor) promote(c *call) {
	heir := c.ties.followers.first()
	c.ties.followers.each(func(follower *call) {
		if follower.sequence > heir.sequence {
			heir = follower
		}
	})
	heir.place.unlink()
	heir.ties.leader = nil
	c.ties.followers.each(func(older *call) { g.follow(older, heir) })
	if c.state == joined {
		g.follow(heir, c.ties.leader)
		g.end(c)
		return
	}
	theirs := heir.ties.orderTickets()
	for i, t := range c.ties.orderTickets() {
		if t.line != nil {
			theirs[i].line = t.line
			t.line.tickets.insertAfter(&t.node, &theirs[i].node, theirs[i])
		}
	}
	g.end(c)
	g.advance(heir)
}

// Cancel rejects the reads, tasks and unsent writes with a Latest or Serial key.
func (g *Governor) Cancel(key string) {
	for _, c := range g.callsOn(readLine+key, writeLine+key, serialLine+key) {
		switch {
		case c.state == done || c.is(Write) && !c.state.waits():
		case c.is(Write):
			g.refuse(c, CodeCancelled, g.now)
		default:
			g.leave(c, CodeCancelled)
		}
	}
}

// Flush ends the debounce of the calls with a Latest key.
func (g *Governor) Flush(key string) {
	for _, c := range g.callsOn(readLine+key, writeLine+key) {
		g.endDebounce(c)
	}
}

func (g *Governor) callsOn(keys ...string) (calls []*call) {
	for _, key := range keys {
		if l := g.lines[key]; l != nil {
			l.tickets.each(func(t *ticket) { calls = append(calls, t.call) })
		}
	}
	return calls
}
