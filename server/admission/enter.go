package admission

import (
	"context"
	"hash/maphash"
	"math/rand/v2"

	"github.com/flyball/flyball/server/internal/queue"
)

// Under spareLevel a short budget gets its chance: this request may be quicker than most.
const spareLevel = 0.5

// keySeed makes collisions between keys impossible to arrange.
var keySeed = maphash.MakeSeed()

// request is a call on its way in. It passes its route's pool, if that is held back, and then the front gate.
type request struct {
	place
	caller   Caller
	deadline seconds // by which it must be admitted to finish in time
	class    queue.Class
	gate     *gate // that it has reached
}

// verdict is a refusal on its way out. The zero verdict admits.
type verdict struct {
	reason Reason
	wait   seconds
}

// acquire fills in the permit, or returns why not: a verdict, or the error of a caller who has left. It also returns
// the level.
func (c *core) acquire(ctx context.Context, caller Caller, key routeKey, permit *Permit) (float64, verdict, error) {
	err := ctx.Err()
	deadline, timed := ctx.Deadline()
	now := c.lock()
	c.arrived++
	r := request{caller: caller, deadline: never}
	if c.routes != nil {
		r.place = c.routes.enter(now, key)
	}
	level := c.levelOf(now, r.place)
	if err != nil {
		c.abandoned++
		c.turnBack(&r)
		c.unlock()
		return level, verdict{}, err
	}
	if timed {
		r.deadline = deadline.Sub(c.epoch).Seconds()
	}
	if caller.Budget != 0 {
		r.deadline = min(r.deadline, now+caller.Budget.Seconds())
	}
	refusal := c.arrive(now, &r, level)
	if refusal.reason == "" && c.pass(&r) {
		c.ages.now[0]++
		c.admit(now, &r, permit)
		c.unlock()
		return level, verdict{}, nil
	}
	if refusal.reason == "" {
		refusal = c.screen(now, &r)
	}
	if refusal.reason != "" {
		level = c.levelOf(now, r.place)
		c.unlock()
		c.log.note(c, now)
		return level, refusal, nil
	}
	return c.wait(ctx, now, r, permit)
}

// arrive counts a request, and refuses it if no slot would help.
func (c *core) arrive(now seconds, r *request, level float64) verdict {
	meter := &c.meter
	if r.gate = &c.front; r.lane != nil {
		meter = &r.own().meter
		r.ask(1)
		if r.lane.pool != nil {
			r.gate = &r.lane.pool.gate
		}
	}
	c.front.level.Asked++
	spent := r.deadline <= now
	r.deadline -= meter.Quickest()
	var why queue.Outcome
	switch {
	case c.closed:
		return c.refuse(now, r, queue.Overloaded)
	case spent, r.deadline <= now && level >= spareLevel:
		meter.Doubt()
		why = queue.TooLate
	case c.share < 1 && !c.front.queue.Among(c.classify(r, &c.front), c.share):
		r.gate, why = &c.front, queue.Overloaded
	}
	if c.observe {
		c.estimate(now, r, why)
	} else if why != 0 {
		return c.refuse(now, r, why)
	}
	return verdict{}
}

// pass takes a request through the gates that are open, and reports whether it is through them all.
func (c *core) pass(r *request) bool {
	if r.gate != &c.front {
		if r.class = c.classify(r, r.gate); !r.gate.open() {
			return false
		}
	}
	r.hold()
	// Shares are worked out only where they may soon be needed.
	if r.gate = &c.front; c.front.paced || 2*c.front.inFlight+1 >= c.front.limit {
		r.class = c.classify(r, r.gate)
	}
	return c.front.open() || c.observe
}

// classify ranks a request at a gate. Without client keys, the routes that share a pool count as its clients.
func (c *core) classify(r *request, g *gate) queue.Class {
	client, cost := uint64(0), 1.0
	if r.caller.Client != "" {
		client = maphash.String(keySeed, r.caller.Client)
	} else if g.paced && len(c.routes.lanes) > 2 {
		client, cost = r.lane.hash, c.cpu.cost(r.lane)
	} else if g != &c.front && len(r.lane.pool.members) > 1 && r.lane.state() == Limited {
		client, cost = r.lane.hash, r.lane.pool.model.Cost(&r.lane.member)
	}
	return g.queue.Classify(int(min(max(r.caller.Priority, Low), High)-Low), client, cost)
}

// screen refuses a request that has found its gate shut, unless it is worth queueing.
func (c *core) screen(now seconds, r *request) verdict {
	why := queue.Overloaded
	if r.gate.limit > 0 {
		why = r.gate.queue.Screen(now, r.class, r.deadline-now,
			c.queued >= c.maxQueue || r.gate.paced && r.gate.queue.Len() >= pacedQueue*c.cpu.rounds.Least)
	}
	if why == 0 {
		return verdict{}
	}
	return c.refuse(now, r, why)
}

// refuse counts a refusal at the request's gate, and picks its wait.
func (c *core) refuse(now seconds, r *request, why queue.Outcome) verdict {
	reason, least := c.reasonFor(r, why), shortestRetry
	switch reason {
	case ReasonMemory, ReasonShutdown:
		least = 1 // Neither passes sooner than a collection or a restart.
		fallthrough
	case c.overload:
		r.gate.level.Value = 1
	}
	c.refused[reason]++
	if r.lane != nil {
		r.lane.refused++
	}
	c.turnBack(r)
	return verdict{reason, r.gate.retryAfter(least)}
}

func (c *core) reasonFor(r *request, why queue.Outcome) Reason {
	switch {
	case c.closed:
		return ReasonShutdown
	case why == queue.TooLate:
		return ReasonBudget
	case r.gate == &c.front && c.pressure.MemoryRoom < 1:
		return ReasonMemory
	}
	return c.overload
}

// turnBack gives up what a request that will not be admitted has taken.
func (c *core) turnBack(r *request) {
	if r.holding {
		r.letGo()
	}
	r.leave()
}

// estimate counts what would have been refused, were the limiter not just observing.
func (c *core) estimate(now seconds, r *request, why queue.Outcome) {
	var refused uint64
	reason := ReasonOverload
	// Nothing is held back, so it is the requests past the limit that stand for the refusals.
	if over := c.front.inFlight + 1 - c.front.limit; why != 0 || over > 0 && rand.IntN(c.front.inFlight+1) < over {
		refused, reason = 1, c.reasonFor(r, why)
	} else if r.lane.shadow != nil {
		refused = r.lane.shadow.Arrive(now)
	}
	if refused > 0 {
		c.wouldRefuse[reason] += refused
		r.lane.refused += refused
	}
}

// levelOf is the level that a request is told: its route's, or the whole server's if that is higher.
func (c *core) levelOf(now seconds, p place) float64 {
	if p.lane == nil {
		return c.front.level.Value
	}
	return max(c.front.level.Value, p.levelAt(now))
}
