package governor

import "github.com/flyball/flyball/wasm/internal/list"

const (
	// maxPassed is how many times a waiting priority is passed over before it takes a turn.
	maxPassed = 8
	// A call with under lastShare of its time left is not sent. Otherwise each of a job's calls, timing out one
	// after another, would hand its slot to the next for an instant.
	lastShare = 0.05
)

// wait is when something may go, and what holds it until then. A time in the past means now.
type wait struct {
	until  Millis
	reason Reason
}

func (w *wait) atLeast(until Millis, reason Reason) {
	if until > w.until {
		*w = wait{until, reason}
	}
}

// lane is the queued calls of one route and priority, in sequence.
type lane struct {
	list.List[call]
	// cursor is the last call put in out of turn. Such calls come in runs, so the next search starts there.
	cursor *call
}

func (l *lane) insert(c *call) {
	previous := l.Tail
	if previous != nil && previous.Item.sequence > c.sequence {
		previous = nil
		next := l.Head
		if at := l.cursor; at != nil && at.place.List == &l.List && at.sequence < c.sequence {
			next = &at.place
		}
		for ; next.Item.sequence < c.sequence; next = next.Next {
			previous = next
		}
		l.cursor = c
	}
	l.InsertAfter(previous, &c.place, c)
}

func (g *Governor) enqueue(c *call) {
	s := c.scope
	if c.retry.attempts == 0 {
		g.sequence++
		c.sequence = g.sequence
	}
	r := s.routeFor(c.path, g.now)
	if c.priority == High && c.retry.attempts == 0 {
		s.slots.interactive.mark(g.now)
		if r.reach != nil {
			r.reach.interactive.mark(g.now)
		}
	}
	g.place(c, r)
}

// place puts a call in a route's lane, unless it could not leave there in time.
func (g *Governor) place(c *call, r *route) {
	if r.reach != nil && g.turnAway(c, r) {
		return
	}
	s := c.scope
	g.enter(c, queued)
	c.route = r
	r.lanes[c.priority].insert(c)
	r.queued++
	s.queued++
	if r.busy.List == nil {
		s.routes.busy.PushBack(&r.busy, r)
	}
	if c.place.Previous == nil { // behind another call, it changes nothing
		g.touch(s)
	}
}

// turnAway refuses a call whose route is closed for longer than the call will wait.
func (g *Governor) turnAway(c *call, r *route) bool {
	until, code := r.closedUntil(g.now)
	if until <= g.now || until < c.deadline && until-g.now <= c.retry.patienceMs && !r.reach.outage.open(g.now) {
		return false
	}
	g.slice.count(g.now)
	g.refuse(c, code, until)
	return true
}

// dispatch starts every call in a scope that can start, and sets the scope's timer for the rest.
func (g *Governor) dispatch(s *scope) {
	if s.turns.remote {
		s.expireFlights(g.now)
	}
	for {
		ready, wake := g.candidates(s)
		c := s.choose(&ready)
		if c == nil {
			if wake < Never || s.timer.position != 0 {
				g.timers.set(&s.timer, wake)
			}
			g.starved(s)
			return
		}
		if at := g.slice.resumeAt(); at > g.now && c.route != s.routeFor(c.path, g.now) {
			g.timers.set(&s.timer, at)
			return
		}
		// Routes change as evidence comes in. Calls move when they reach the front, not all at once.
		if r := s.routeFor(c.path, g.now); r != c.route {
			g.slice.count(g.now)
			g.place(c, r)
		} else if c.deadline < Never && c.deadline-g.now < (c.deadline-c.waitingSince)*lastShare {
			c.notBefore = c.deadline
			g.enter(c, sleeping)
		} else {
			s.served(&ready, c.priority)
			probe := false
			if r.guess {
				_, probe = g.gate(s, r, c.priority)
			}
			g.start(c, r, probe)
		}
	}
}

// candidates returns the oldest call of each priority that may start now, and when another might.
func (g *Governor) candidates(s *scope) (ready [priorities]*call, wake Millis) {
	wake = Never
	for n := s.routes.busy.Head; n != nil; {
		r := n.Item
		if r.reach != nil && r.queued > 0 {
			if at := g.slice.resumeAt(); at > g.now {
				wake = min(wake, at)
			} else if g.review(s, r) {
				ready, wake, n = [priorities]*call{}, Never, s.routes.busy.Head
				continue
			}
		}
		n = n.Next
		if r.queued == 0 {
			r.busy.Unlink()
			continue
		}
		for p := range priorities {
			head := r.lanes[p].Head
			if head == nil {
				continue
			}
			if w, _ := g.gate(s, r, p); w.until > g.now {
				if w.until < wake {
					wake = w.until
				}
			} else if c := head.Item; ready[p] == nil || c.sequence < ready[p].sequence {
				ready[p] = c
			}
		}
	}
	return ready, wake
}

// review goes through a closed route's calls, once for each change, to move those that it no longer covers and to
// refuse those that cannot wait. It reports whether it did.
func (g *Governor) review(s *scope, r *route) bool {
	until, _ := r.closedUntil(g.now)
	newlyClosed := until > g.now && until != r.reviewedUntil
	r.reviewedUntil = until
	if !newlyClosed && (!r.stale || r.reach.gate(g.now, false).until <= g.now) {
		return false
	}
	stale := r.stale
	r.stale = false
	for p := range r.lanes {
		for n := r.lanes[p].Head; n != nil; {
			c, proper := n.Item, r
			if n = n.Next; stale {
				proper = s.routeFor(c.path, g.now)
			}
			if proper != r {
				g.place(c, proper)
			} else {
				g.turnAway(c, r)
			}
			if g.slice.resumeAt() > g.now {
				r.stale, r.reviewedUntil = stale, 0
				return true
			}
		}
	}
	return true
}

// choose takes the highest priority, unless a lower one has been passed over too often.
func (s *scope) choose(ready *[priorities]*call) (chosen *call) {
	for p, c := range ready {
		if c != nil && (chosen == nil || s.passed[p] >= maxPassed) {
			chosen = c
		}
	}
	return chosen
}

func (s *scope) served(ready *[priorities]*call, served Priority) {
	s.passed[served] = 0
	for p := served + 1; p < priorities; p++ {
		if ready[p] != nil {
			s.passed[p]++
		}
	}
}

// gate says when a call of a priority on a route may start, and whether it would go as a probe of the route.
func (g *Governor) gate(s *scope, r *route, p Priority) (w wait, probe bool) {
	if r.reach != nil {
		r.reach.backlog = r.queued
		w = r.reach.gate(g.now, p == High)
		if at := r.probeAt(g.now); w.until > g.now && at < w.until {
			w.until, probe = at, true
		}
	}
	if g.config.RateLimit > 0 {
		w.atLeast(s.window.opensAt(&g.config), ForRate)
	}
	if w.until > g.now && w.until < Never {
		return w, probe // the better reason to give, and a slot may be free by then
	}
	if at := s.slotAt(g.now, p == High); at > w.until {
		w = wait{at, ForSlot}
	}
	if w.until <= g.now && len(s.turns.peers) > 0 {
		w.atLeast(g.turnAt(s, r, p == High), ForTab)
	}
	return w, probe
}

func (g *Governor) start(c *call, r *route, probe bool) {
	g.takeOff(c, r, probe)
	left := 0.0
	if c.deadline < Never {
		left = c.deadline - g.now
	}
	g.emit(Start, c, left)
}

// starved notes that a scope has started all that it can.
func (g *Governor) starved(s *scope) {
	if s.queued == 0 || s.tasks {
		s.slots.answers = 0 // with nothing queued, the round under way says nothing about the limit
		return
	}
	g.wantTurn(s)
	if s.inFlight >= DefaultSlots && s.slots.checkProtocol() {
		g.emit(CheckProtocol, s.backlog.First(), 0)
	}
}
