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
	// Closing is the last chance: up to closingSlots more writes go at once.
	Closing
)

// closingSlots stays well under the browsers' limits on keepalive requests.
const closingSlots = 64

// Rush hurries a write out. It never goes past an earlier write on its keys, a backoff, a pause or a stated limit.
func (g *Governor) Rush(id ID, urgency Urgency) {
	c := g.find(id)
	if c == nil {
		return
	}
	g.endDebounce(c)
	s := c.scope
	if urgency == Background || c.state != queued || s.window.opensAt(&g.config) > g.now {
		return
	}
	room := max(s.slots.limit, DefaultSlots)
	if urgency == Closing {
		room += closingSlots
	}
	s.routes.Flights.Each(func(f *reach.Flight) {
		if f.Write {
			room--
		}
	})
	d := c.demand()
	if cover := s.routes.Cover(c.key, g.now); room > 0 && (cover.Reach == nil || cover.Reach.StatedUntil(&d, g.now) <= g.now) {
		g.start(c, cover, false)
	}
}
