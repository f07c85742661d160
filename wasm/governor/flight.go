package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/list"
)

// remoteFlightMs is how long another tab's attempt is counted with no word of its end. That tab may have crashed.
const remoteFlightMs = 5000

// A flight is one attempt, this tab's or another's, from when it is sent until it gives up its slot.
type flight struct {
	list.Node[flight]
	path   string
	sentAt Millis
	// readyAt is since when its call had wanted to go.
	readyAt Millis
	high    bool
	write   bool
	landed  bool

	reach *reach
	// probe means that it went while its reach was closed, to test whether the reach covers its path.
	probe bool
	// crowded means that others were in flight when it left.
	crowded bool
	// widens means that it is one more than the reach's width.
	widens bool
	// scouts means that it is the last of a window's quota.
	scouts bool
	stamp  stamp

	// tab and number name it in messages. tab is 0 for this tab's own, and number is 0 if none was sent.
	tab, number uint32
}

// takeOff does the accounting for a new attempt.
func (g *Governor) takeOff(c *call, r *route, probe bool) {
	s := c.scope
	f := &c.flight
	*f = flight{}
	f.path, f.high, f.write, f.probe = c.path, c.priority == High, c.flags&Write != 0, probe
	if c.retry.attempts == 0 {
		f.readyAt = c.waitingSince
	}
	c.retry.attempts++
	c.retry.overdue = false
	c.attemptDeadline = g.now + c.attemptTimeoutMs
	g.enter(c, sent)
	if c.ties != nil {
		g.order.Started(c.ties)
	}
	var planned plan
	if r.reach != nil {
		planned = r.reach.pace.plan(g.now)
	}
	g.addFlight(s, r, f, planned)
	if g.tabs.company {
		g.tellStart(s, f, planned)
	}
}

func (g *Governor) addFlight(s *scope, r *route, f *flight, planned plan) {
	f.sentAt, f.crowded = g.now, s.flights.Size > 0
	s.flights.InsertAfter(s.flights.Tail, &f.Node, f)
	if g.config.RateLimit > 0 {
		s.window.add(g.now, &g.config)
	}
	if g.tabs.company {
		s.turns.took(f.tab, g.config.Tab)
	}
	if r.reach != nil {
		r.reach.begin(f, planned, g.now)
		if f.probe {
			r.probedAt = g.now
		}
	}
}

// land learns from the end of one of this tab's attempts.
func (g *Governor) land(c *call, result result, h *hint.Hints) {
	s, f := c.scope, &c.flight
	f.landed = true
	if c.flags&Write != 0 {
		g.order.Ended(c.ties)
	}
	if s.tasks {
		return
	}
	s.slots.landed(result, g.now-f.sentAt, s.inFlight, s.crowding(g.now), g.now)
	if result == passed {
		s.budget.earn()
	}
	g.learn(s, f, result, h)
	if g.tabs.company {
		g.tellEnd(s, f, result, h)
	}
}

func (s *scope) dropFlight(f *flight, now Millis) {
	f.Unlink()
	if r := f.reach; r != nil {
		r.inFlight--
		r.lastEndAt = now
	}
}

func (s *scope) expireFlights(now Millis) {
	s.turns.remote = false
	s.flights.Each(func(f *flight) {
		if f.tab != 0 && now-f.sentAt >= remoteFlightMs {
			if f.reach != nil {
				f.reach.abandoned(f)
			}
			s.dropFlight(f, now)
		} else if f.tab != 0 {
			s.turns.remote = true
		}
	})
}

// regroup counts each flight against the reach that covers it now, after the routes have changed.
func (s *scope) regroup() {
	for n := s.flights.Head; n != nil; n = n.Next {
		f := n.Item
		r := s.routes.match(f.path).reach
		if r == f.reach {
			continue
		}
		if f.reach != nil {
			f.reach.abandoned(f)
			f.reach.inFlight--
		}
		f.reach, f.stamp, f.widens = r, stamp{}, false
		if r != nil {
			r.inFlight++
			r.lastStartAt = max(r.lastStartAt, f.sentAt)
		}
	}
}

// uncounted is how many flights in a reach the server may not have counted when it answered f.
func (s *scope) uncounted(f *flight) (n float64) {
	for at := s.flights.Tail; at != nil && at.Item.sentAt > f.sentAt-overtakeMs; at = at.Previous {
		if other := at.Item; other != f && other.reach == f.reach && !other.landed {
			n++
		}
	}
	return n
}
