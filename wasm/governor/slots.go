package governor

import (
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
	"github.com/flyball/flyball/wasm/internal/reach"
)

// The fallback, in js/src/engine/slots.ts, keeps to the same rules while there is no core.
const (
	// Up to Screenful calls are a page's own, and go as they would with fetch: DefaultSlots first, and the rest on the
	// first answer that shows no limit, or after FirstAnswerMs. More than that are a job, which starts gently:
	// starting wide doubles its refusals.
	Screenful     = 64
	FirstAnswerMs = 100
	// MaxSlots bounds adaptive concurrency at the most streams that Chromium opens on a connection.
	MaxSlots = 256
	// A job's slots double each round trip, and go back if answers did not come WorthwhileGain times as fast.
	WorthwhileGain = 1.2
	// They grow to SecondSlots at least. The round that this saves is a tenth of the time of 500 quick calls.
	SecondSlots = 24
	// RoundMs is the shortest round. More slots would only outrun the page itself, and meet a limit in a larger crowd.
	RoundMs = 25
	// StallMs with no answer is no sign of a limit, since refusals are quick. A job's slots then double too, and
	// over HTTP/1.1 one more call goes, in case those in flight are long polls.
	StallMs = limit.StallMs
	// SettleMs without a job is when its slots are forgotten.
	SettleMs = 10_000
	// A call is made by itself if no other is made within AloneMs.
	AloneMs = 50
	// MaxNested bounds the calls that may pass full slots on the guess that those in flight are waiting for them.
	MaxNested = 2

	// reserveFrom is the fewest slots of which one is kept for high priority.
	reserveFrom = 3
)

// slots is a scope's limit on calls at once.
type slots struct {
	_ list.Incomparable

	// limit is the app's, or a job's.
	limit    int
	adaptive bool
	// http1 means that a browser would queue any call past the sixth itself, out of reach of priorities.
	http1   bool
	checks  int
	reserve limit.Reserve

	// Calls up to jobThrough in sequence are a job's. Later ones up to released have waited for the first six.
	jobThrough, released uint64
	// first is how many have gone since then, the earliest at firstAt.
	first   int
	firstAt Millis

	// The round under way: its answers, its start, and the rate of the one before, since which the limit grew or not.
	answers  int
	from     Millis
	rate     float64
	grew     bool
	halvedAt Millis
	// movedAt is when an attempt last started or was answered, and jobAt when one of a job's did.
	movedAt, jobAt Millis
}

func newSlots(explicit int, tasks bool) slots {
	if explicit > 0 {
		return slots{limit: explicit}
	}
	return slots{limit: DefaultSlots, adaptive: !tasks}
}

// HTTP1 reports that a call's origin speaks HTTP/1.1, to a browser.
func (g *Governor) HTTP1(id ID) {
	if c := g.find(id); c != nil {
		c.scope.slots.http1, c.scope.slots.limit = true, DefaultSlots
	}
}

// checkProtocol is true when slots first run out, and once more after an answer, which may have revealed it.
func (s *scope) checkProtocol() bool {
	if t := &s.slots; !t.adaptive || t.http1 || t.checks == 2 || t.checks == 1 && s.limits.Passes() == 0 {
		return false
	}
	s.slots.checks++
	return true
}

// arrive judges a call that is about to be queued for the first time: made by itself, of a screenful, or of a job.
func (g *Governor) arrive(c *call, at Millis) {
	s := c.scope
	if s.tasks {
		return
	}
	t, calls := &s.slots, s.backlog.Size+s.inFlight
	if c.state&waiting == 0 {
		calls++
	}
	// A call that takes the place of one that has just succeeded is the next step of a loop.
	if c.looping = at-s.passedAt < AloneMs && s.passedPath != "" && calls <= Screenful; c.looping {
		c.looping, s.passedPath = reach.Shape(s.passedPath) == c.shape(), ""
	}
	if last := s.lastArrival; at-s.arrivedAt >= AloneMs || last == nil {
		c.alone = !c.looping
	} else if last.scope == s && last.sequence == s.lastSequence {
		last.alone = false
	}
	s.lastArrival, s.lastSequence, s.arrivedAt = c, c.sequence, at
	if c.flags&MayBeNested != 0 && (s.inFlight < t.limit || t.adaptive && !t.http1 && calls <= Screenful || s.sending(c.route())) {
		c.flags &^= MayBeNested
	}
	if calls <= Screenful || c.alone {
		return
	}
	if t.adaptive && !t.http1 && (t.jobAt == 0 || g.now-t.jobAt > SettleMs && s.queued <= Screenful) {
		// What earlier screenfuls still have in flight takes none of the job's slots.
		*t = slots{adaptive: true, checks: t.checks, reserve: t.reserve, movedAt: t.movedAt, released: t.released, from: g.now,
			limit: max(DefaultSlots, DefaultSlots+s.inFlight-t.first)}
	}
	t.jobThrough, t.jobAt = c.sequence, g.now
}

func (c *call) shape() uint32 { return reach.Shape(c.key.Path) }

// slotAt is when a call will have a slot, if no attempt ends first.
func (s *scope) slotAt(c *call, now Millis) Millis {
	t, q := &s.slots, c.queue
	if q.nesting&Nested != 0 {
		return now
	}
	if t.adaptive && q.standing == limit.Alone && s.inFlight < 2*MaxSlots {
		if t.http1 && s.inFlight >= t.limit {
			return c.madeAt + StallMs
		}
		return now
	}
	if q.crowded != nil {
		if at := s.crowdedUntil(q.crowded, now); at > now {
			return at
		}
	}
	if t.adaptive && !t.http1 && c.sequence > t.jobThrough {
		if c.sequence <= t.released || t.first < DefaultSlots {
			return now
		}
		return t.firstAt + FirstAnswerMs
	}
	slots, at := t.limit, Never
	if until := t.reserve.Until; until > now && c.priority != High && slots >= reserveFrom {
		slots, at = slots-1, until
	}
	switch {
	case s.inFlight < slots:
		return now
	case q.nesting != 0 && s.inFlight < t.limit+MaxNested && s.inFlight >= t.limit:
		return min(at, s.youngest()+StallMs)
	case t.adaptive && s.inFlight < MaxSlots && (s.inFlight < Screenful || s.limits.Passes() > 0):
		return min(at, t.movedAt+StallMs)
	}
	return at
}

// keeps reports whether a call keeps its slot while its body streams. Where the slots are adaptive only a job's first
// few do: their quick headers say nothing of whether the server has room for more, and one slot goes on finding out.
func (t *slots) keeps(c *call) bool {
	return !t.adaptive || c.sequence <= t.jobThrough && t.limit == DefaultSlots && t.answers < DefaultSlots
}

// youngest is when the newest attempt left, or Never if all have been answered, and so none can be waiting for another.
func (s *scope) youngest() Millis {
	for n := s.limits.Attempts.Tail; n != nil; n = n.Previous {
		if !n.Item.Answered {
			return s.limits.Attempts.Last().SentAt
		}
	}
	return Never
}

// sending reports whether an attempt on a route is in flight.
func (s *scope) sending(route uint32) bool {
	n := s.limits.Attempts.Head
	for n != nil && routeOf(&n.Item.Key) != route {
		n = n.Next
	}
	return n != nil
}

// took counts a start against adaptive slots.
func (s *scope) took(c *call, now Millis) {
	t := &s.slots
	switch {
	case t.http1:
	case c.sequence > t.jobThrough && c.sequence > t.released:
		if t.first > 0 && now >= t.firstAt+FirstAnswerMs {
			t.released, t.first = s.lastSequence, 0
		}
		if c.sequence > t.released {
			if t.first++; t.first == 1 {
				t.firstAt = now
			}
		}
	case c.sequence <= t.jobThrough:
		if t.jobAt = now; s.inFlight >= t.limit && now >= t.movedAt+StallMs {
			t.limit = min(2*s.inFlight, MaxSlots)
			if s.limits.Passes() == 0 {
				t.limit = min(t.limit, Screenful)
			}
		}
	}
	if !c.alone {
		t.movedAt = now
	}
}

// answered lets the rest of a screenful go, and grows a job's slots while that pays.
func (s *scope) answered(c *call, result limit.Result, now Millis) {
	t, r := &s.slots, c.attempt.Reach
	if result == limit.Abandoned {
		t.first = max(t.first-1, 0)
		return
	}
	if t.movedAt = now; t.http1 {
		return
	}
	if result != limit.Passed {
		if r != nil && r.Walled() && c.attempt.SentAt > t.halvedAt {
			t.limit, t.halvedAt, t.grew, t.answers, t.from = max(DefaultSlots, t.limit/2), now, false, 0, now
		}
		return
	}
	if r == nil || !r.Tight(s.queued) {
		t.released, t.first = s.lastSequence, 0
	}
	if s.queued == 0 || s.inFlight < t.limit/2 {
		t.answers, t.from = 0, now // the slots are not what holds calls back
		return
	}
	if t.answers++; t.answers < t.limit || now-t.from < RoundMs {
		return
	}
	rate := float64(t.answers) / max(now-t.from, 1)
	if t.grew = !t.grew || rate >= t.rate*WorthwhileGain; t.grew {
		t.limit = min(max(2*t.limit, SecondSlots), MaxSlots)
	} else {
		t.limit = max(t.limit/2, DefaultSlots)
	}
	t.answers, t.from, t.rate = 0, now, rate
}
