package admission

import (
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// yieldAbove is the latency from which a yield to the scheduler is too cheap to notice.
	yieldAbove = 200e-6
	// Under spareLevel a short budget gets its chance: the request may be for a rare, quick route.
	spareLevel = 0.5
)

// slot is what a gate remembers of an admitted request. The request carries it.
type slot struct {
	start       seconds
	concurrency int
	cohort      uint32
	term        uint32
}

// verdict is a refusal on its way out of a gate. The zero verdict admits.
type verdict struct {
	reason Reason
	wait   seconds
}

// gate hands out slots and queues those who find none: the part that a Limiter and a Bulkhead share. It runs no
// goroutine. Its slow work is done by whichever call finds it due, and by a timer only while requests wait.
type gate struct {
	epoch    time.Time
	overload Reason // what it calls a refusal for want of room
	maxQueue int
	log      refusalLog

	brisk atomic.Bool // calls are short enough for acquireBriskly

	mu       sync.Mutex
	untimed  int // calls since the last timed one
	limit    int // the estimator's, within what pressure and lapsed requests leave
	inFlight int
	stalled  bool // nothing has ended for far longer than a request takes
	closed   bool
	drained  chan struct{} // closed once the gate is closed and empty

	arrived, admitted, completed, abandoned uint64
	refused                                 Refusals

	reviewedAt       seconds
	movedAt          seconds // when a slot was last taken or freed
	timer            *time.Timer
	timerSet         bool
	median, quickest quantile // of latency
	turnedAway       float64  // refusals in the last few seconds: callers who will be back

	queue     queue
	backlog   backlog
	level     level
	leases    leases
	squeeze   squeeze
	fairness  fairness
	estimator estimator
	ages      ages
}

func (g *gate) init(reasons ...Reason) *gate {
	g.epoch, g.drained, g.refused = time.Now(), make(chan struct{}), Refusals{}
	g.overload = reasons[0]
	for _, reason := range reasons {
		g.refused[reason] = 0
	}
	g.review(0)
	return g
}

func (g *gate) now() seconds { return float64(time.Since(g.epoch)) * 1e-9 }

// lock takes the lock and brings the gate up to date.
func (g *gate) lock() (now seconds) {
	now = g.now()
	g.mu.Lock()
	if now-g.reviewedAt >= tickInterval {
		g.review(now)
	}
	return now
}

// acquire fills in the permit, or returns why not: a verdict, or the error of a caller who has left. It also returns
// the level.
func (g *gate) acquire(ctx context.Context, caller Caller, permit *Permit) (float64, verdict, error) {
	err := ctx.Err()
	deadline, timed := ctx.Deadline()
	now := g.lock()
	g.arrived++
	level := g.level.value
	if err != nil {
		g.abandoned++
		g.mu.Unlock()
		return level, verdict{}, err
	}
	budget := math.Inf(1)
	if timed {
		budget = deadline.Sub(g.epoch).Seconds() - now
	}
	if caller.Budget != 0 {
		budget = min(budget, caller.Budget.Seconds())
	}
	class := g.classify(caller)
	g.backlog.arrivals[class]++
	g.level.asked++

	if g.inFlight < g.limit && g.queue.length == 0 && (budget > seconds(g.quickest) || budget > 0 && level < spareLevel) {
		g.ages.now[0]++
		g.admitted++
		permit.gate, permit.slot = g, g.take(now)
		g.unlockAndYield()
		return level, verdict{}, nil
	}
	if refusal := g.screen(now, class, budget); refusal.reason != "" {
		level = g.level.value
		g.mu.Unlock()
		g.log.note(g, now)
		return level, refusal, nil
	}
	w := &waiter{class: class, since: now, deadline: now + budget - seconds(g.quickest), left: ctx.Done(), done: make(chan struct{})}
	g.queue.push(w)
	g.setTimer()
	g.mu.Unlock()
	return g.wait(ctx, w, permit)
}

// classify puts a request in its class. Shares take a moment to shrink when a crowd arrives, so the length of the
// queue that they make is bounded too.
func (g *gate) classify(caller Caller) class {
	if caller.Client == "" {
		return classOf(caller.Priority, underShare)
	}
	s := g.fairness.judge(caller.Client)
	c, longest := classOf(caller.Priority, s), g.backlog.deep
	if s == withinShare {
		longest /= 4
	}
	if s != beyondShare && g.queue.lines[c].length >= longest {
		g.fairness.overrun(s)
		return classOf(caller.Priority, beyondShare)
	}
	return c
}

// unlockAndYield ends an admission. Handlers that never block run one to a CPU while new requests queue in the
// scheduler, where no limiter can see them. Stepping aside lets those reach the gate, to be counted, ordered or refused.
func (g *gate) unlockAndYield() {
	slow := g.estimator.latency > yieldAbove
	g.mu.Unlock()
	if slow {
		runtime.Gosched()
	}
}

// take occupies a slot for a request that began at start.
func (g *gate) take(start seconds) slot {
	g.inFlight++
	g.movedAt = max(g.movedAt, start)
	return slot{start: start, concurrency: g.inFlight, cohort: g.estimator.admit(start, g.inFlight), term: g.leases.take()}
}

// give frees a slot and passes it on. A negative latency is no sample.
func (g *gate) give(now seconds, s slot, latency seconds) {
	if latency >= 0 {
		g.median.add(latency, 0.5)
		g.quickest.add(latency, 0.05)
	}
	if g.leases.give(s.term) {
		g.movedAt, g.stalled = now, false
		g.estimator.end(now, s, latency, g.inFlight >= g.limit, g.strain())
		g.inFlight--
	}
	g.setLimit()
	if g.queue.length > 0 {
		g.serve(now)
	}
}

func (g *gate) strain() strain {
	switch {
	case g.backlog.shedding:
		return shedding
	case g.queue.length > g.backlog.deep/2:
		return backlogged
	}
	return coping
}

func (g *gate) setLimit() {
	if g.limit = max(0, min(g.estimator.limit, g.squeeze.limit, g.estimator.most-g.leases.lapsed)); g.closed {
		g.limit = 0
	}
}
