package governor

import (
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/reach"
)

const (
	// maxPassed is how many times a waiting priority is passed over before it takes a turn. Ageing by time would let a
	// long job's old calls outrank every new search.
	maxPassed = 8
	// A call with under lastShare of its time left is not sent. Otherwise each of a job's calls, timing out one
	// after another, would hand its slot to the next for an instant.
	lastShare = 0.05
	// longestSleepMs bounds a wait for a pause or a quota. Timers stand still while a computer sleeps.
	longestSleepMs = 10_000
)

// wait is when something may go, and what holds it until then. A time in the past means now.
type wait struct {
	until  Millis
	reason Reason
	// probe means that it would go while its limit is closed, to test whether the limit covers it.
	probe bool
}

func (w *wait) atLeast(until Millis, reason Reason) {
	if until > w.until {
		w.until, w.reason = until, reason
	}
}

// dispatch starts every call in a scope that can start, and sets the scope's timer for the rest.
func (g *Governor) dispatch(s *scope) {
	if s.remote {
		s.expireAttempts(g.now)
	}
	for {
		ready, wake := g.candidates(s)
		c := s.choose(&ready)
		if c == nil {
			if wake < Never || s.timer.position != 0 {
				g.timers.set(&s.timer, wake)
			}
			g.exhausted(s)
			return
		}
		priority, r := c.priority, c.queue.cover.Reach
		probe := r != nil && g.waitOf(c).probe
		if r != nil && !probe && c.queue.standing <= limit.Screenful && r.WantsUntried(c.queue.standing) {
			c = s.pickProbe(c)
		}
		switch key := g.keyOf(c); {
		case key != c.queue.queueKey:
			if at := g.slice.resumeAt(); at > g.now {
				g.timers.set(&s.timer, at)
				return
			}
			g.slice.count(g.now)
			g.place(c, &key)
		case c.deadline < Never && c.deadline-g.now < (c.deadline-c.waitingSince)*lastShare:
			c.notBefore = c.deadline
			g.enter(c, sleeping)
		default:
			s.served(&ready, priority)
			g.start(c, key.cover, probe)
		}
	}
}

// candidates returns the call of each priority that should start now, and when another might.
func (g *Governor) candidates(s *scope) (ready [priorities]*call, wake Millis) {
	wake = Never
	for n := s.queues.Head; n != nil; {
		q := n.Item
		if q.cover.Reach != nil && q.size > 0 {
			if at := g.slice.resumeAt(); at > g.now {
				wake = min(wake, at)
			} else if g.review(s, q) {
				ready, wake, n = [priorities]*call{}, Never, s.queues.Head
				continue
			}
		}
		n = n.Next
		if q.size == 0 {
			q.node.Unlink()
			s.spare = q
			continue
		}
		for p := range priorities {
			front := q.lanes[p].Head
			if front == nil {
				continue
			}
			c := front.Item
			if !q.job && c.sequence <= s.slots.jobThrough || q.standing == limit.Alone && !c.alone {
				key := g.keyOf(c)
				g.lineUp(c, &key)
				ready, wake, n = [priorities]*call{}, Never, s.queues.Head
				break
			}
			if q.nesting == MayBeNested && s.inFlight >= s.slots.limit {
				c = q.lanes[p].Tail.Item
			}
			if w := g.waitOf(c); w.until > g.now {
				if w.until < wake {
					wake = w.until
				}
			} else if ready[p] == nil || s.precedes(c, ready[p]) {
				ready[p] = c
			}
		}
	}
	return ready, wake
}

// precedes is call order, except that a call which others may be waiting for goes first, and one made by itself does
// not wait for a job that only Flyball holds back.
func (s *scope) precedes(a, b *call) bool {
	if a.queue.nesting != b.queue.nesting {
		return a.queue.nesting != 0
	}
	if alone := a.queue.standing == limit.Alone; s.slots.adaptive && alone != (b.queue.standing == limit.Alone) {
		return alone
	}
	return a.sequence < b.sequence
}

// choose takes the highest priority, unless a lower one has been passed over too often.
func (s *scope) choose(ready *[priorities]*call) (chosen *call) {
	for p, c := range ready {
		if c != nil && (chosen == nil || s.passed[p] >= maxPassed && chosen.flags&raised == 0) {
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

// waitOf says when a queued call may start.
func (g *Governor) waitOf(c *call) (w wait) {
	if g.paused {
		return wait{until: Never, reason: ForApp}
	}
	s, cover := c.scope, c.queue.cover
	if cover.Reach != nil {
		w = g.waitForLimit(c, cover)
	}
	if g.config.RateLimit > 0 {
		w.atLeast(s.window.opensAt(&g.config), ForRate)
	}
	if w.until > g.now && w.until < Never {
		return w // the better reason to give, and a slot may be free by then
	}
	if at := s.slotAt(c, g.now); at > w.until {
		w.until, w.reason = at, ForSlot
	}
	if peers := len(s.turns.Peers); peers > 0 && w.until <= g.now &&
		(g.config.RateLimit > 0 || c.priority != High && cover.Reach != nil && cover.Reach.Tight((peers+1)*DefaultSlots)) {
		w.atLeast(s.turns.At(g.config.Tab, g.now), ForTab)
	}
	return w
}

func (g *Governor) waitForLimit(c *call, cover reach.Cover) wait {
	r, d := cover.Reach, c.demand()
	c.scope.limits.CountBodies(r, c.key.Path)
	d.Standing, d.GiveUpAt = c.queue.standing, r.GiveUpAt(c.madeAt, c.retry.patienceMs)
	at, reason := r.OpensAt(&d, g.now)
	w := wait{until: min(at, g.now+longestSleepMs), reason: ForPause + Reason(reason)}
	if at > g.now {
		_, desperate := g.tooLong(c, r)
		if probeAt := cover.ProbeAt(&d, desperate, g.now); probeAt < w.until {
			w.until, w.probe = probeAt, true
		}
	}
	return w
}

func (g *Governor) start(c *call, cover reach.Cover, probe bool) {
	if c.scope.slots.adaptive {
		c.scope.took(c, g.now)
	}
	g.attemptBegan(c, cover, probe, g.now)
	left := 0.0
	if c.deadline < Never {
		left = c.deadline - g.now
	}
	g.emit(Start, c, left)
}

// exhausted notes that a scope has started all that it can.
func (g *Governor) exhausted(s *scope) {
	if s.queued == 0 || s.tasks {
		return
	}
	g.wantTurn(s)
	if s.inFlight >= DefaultSlots && s.checkProtocol() {
		g.emit(CheckProtocol, s.backlog.First(), 0)
	}
}
