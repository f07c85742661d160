package governor

import "github.com/flyball/flyball/wasm/internal/reach"

// Urgency is how close the page is to losing its unsent writes.
type Urgency int

const (
	// Background is a page that was already hidden: writes are not debounced.
	Background Urgency = iota
	// Hiding is the moment that it is hidden, after which a phone may end it unannounced: writes also take the
	// slots that reads are holding.
	Hiding
	// Closing is when the page can still ask before it is left: up to closingSlots more writes go at once, unless their
	// server is in trouble.
	Closing
	// Leaving is too late to ask, so sending beats losing: a write with no Serial key passes all but a stored one.
	Leaving
)

// closingSlots stays well under the browsers' limits on keepalive requests.
const closingSlots = 64

// Rush hurries a write out. Short of [Leaving], it passes no earlier write on its keys, backoff, pause or stated limit.
func (g *Governor) Rush(id ID, urgency Urgency) {
	c := g.find(id)
	if c == nil {
		return
	}
	g.endDebounce(c)
	if urgency == Background || !c.state.waits() || c.state == joined {
		return
	}
	s := c.scope
	room := max(s.slots.limit, DefaultSlots)
	if urgency >= Closing {
		room += closingSlots
	}
	s.limits.Attempts.Each(func(f *reach.Attempt) {
		if f.Write {
			room--
		}
	})
	cover, d := s.limits.Cover(c.key, g.now), c.demand()
	// Some browsers store nothing for a page that is being left.
	due := c.state == queued || urgency == Leaving && c.is(Durable) && c.ties.First()
	switch r := cover.Reach; {
	case room <= 0:
	case urgency == Leaving && !c.ties.Serial():
		if g.clearWay(c) {
			g.start(c, cover, false)
		}
	case !due || g.paused || s.window.opensAt(&g.config) > g.now:
	case r == nil || r.StatedUntil(&d, g.now) <= g.now && (urgency != Closing || !r.Troubled(g.now)):
		g.start(c, cover, false)
	}
}

// clearWay reports whether a write should go as the page is left, and then ends the earlier ones that it overwrites.
// It does not pass a stored write, whose replay would undo it.
func (g *Governor) clearWay(c *call) bool {
	if newer := g.find(c.ties.Overwriter()); newer != nil && newer.is(Light) && !c.is(Durable) {
		return false // that one goes in its place
	}
	ahead := c.ties.AllAhead()
	for _, id := range ahead {
		if older := g.calls[id]; older.is(Durable) || older.ties.Serial() {
			return false
		}
	}
	for _, id := range ahead {
		if older := g.calls[id]; older.state != done && c.ties.Overwrites(older.ties) {
			g.refuse(older, CodeOvertaken, g.now)
		} else {
			older.flags |= outdated
		}
	}
	return true
}
