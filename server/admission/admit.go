package admission

import (
	"cmp"
	"context"
	"hash/maphash"
	"math/rand/v2"

	"github.com/flyball/flyball/server/internal/queue"
)

// Under spareLevel a short budget gets its chance: this request may be quicker than most.
const spareLevel = 0.5

// keySeed makes collisions between keys impossible to arrange.
var keySeed = maphash.MakeSeed()

// request is a call on its way in. It needs a slot in its route's pool, if that is held back, and then one in the
// global pool.
type request struct {
	caller Caller
	key    routeKey
	quota  balance // after this request

	routing
	deadline seconds // by which it must be admitted to finish in time
	class    queue.Class
	pool     *pool // that it has reached
}

// acquire fills in the permit, or says why not: with a refusal that has a Reason, or with the error of a caller who has
// left. It also returns the level.
func (c *controller) acquire(ctx context.Context, r *request, permit *Permit) (level float64, refusal Refusal, err error) {
	err = ctx.Err()
	deadline, timed := ctx.Deadline()
	now := c.lock()
	c.arrived++
	if c.routes != nil {
		r.routing = c.routes.enter(now, r.key)
	}
	r.deadline, level = never, c.levelOf(now, r.routing)
	if timed {
		r.deadline = deadline.Sub(c.epoch).Seconds()
	}
	if r.caller.Budget != 0 {
		r.deadline = min(r.deadline, now+r.caller.Budget.Seconds())
	}
	if r.quota.spent && c.observe {
		c.wouldRefuse[ReasonQuota]++
	}
	switch {
	case r.quota.spent && !c.observe:
		c.refused[ReasonQuota]++
		r.release()
		refusal = r.quota.refusal()
	case err != nil:
		c.abandoned++
		r.release()
		c.unlock()
		return level, Refusal{}, err
	default:
		if why := c.arrive(now, r, level); why != 0 {
			refusal = c.refuse(now, r, why)
		} else if c.pass(r) {
			c.waits.add(0)
			c.admit(now, r, permit)
			c.unlock()
			return level, Refusal{}, nil
		} else if why := c.screen(now, r); why != 0 {
			refusal = c.refuse(now, r, why)
		} else {
			return c.wait(ctx, now, r, permit)
		}
	}
	level = c.levelOf(now, r.routing)
	c.unlock()
	c.logRefusalsIfDue(now)
	return level, refusal, nil
}

// arrive counts a request, and returns a cause to refuse it if no slot would help.
func (c *controller) arrive(now seconds, r *request, level float64) (why queue.Cause) {
	meter := &c.meter
	if r.route != nil {
		meter = &r.own().meter
	}
	r.pool = c.firstPool(r.routing)
	c.addDemand(r.routing, 1)
	spent := r.deadline <= now
	r.deadline -= meter.Quickest()
	switch {
	case c.closed:
		return queue.Overloaded
	case spent, r.deadline <= now && level >= spareLevel:
		meter.Doubt()
		why = queue.TooLate
	case c.cpuRoom < 1 && !c.global.queue.Among(c.classify(r, &c.global), c.cpuRoom):
		r.pool, why = &c.global, queue.Overloaded
	}
	if c.observe {
		c.estimate(now, r, why)
		return 0
	}
	return why
}

func (c *controller) firstPool(r routing) *pool {
	if r.route == nil {
		return &c.global
	}
	return cmp.Or(r.route.pool, &c.global)
}

// pass takes a request through the pools that have a slot for it, and reports whether it is through them all.
func (c *controller) pass(r *request) bool {
	global := &c.global
	if r.pool != global {
		if r.class = c.classify(r, r.pool); !r.pool.open() {
			return false
		}
	}
	if r.pool = global; r.route != nil {
		r.takeSlot()
	}
	// Clients' shares are worked out only where they may soon be needed.
	if global.inRounds || 2*global.inFlight+1 >= global.limit {
		r.class = c.classify(r, global)
	}
	return global.open() || c.observe
}

// classify ranks a request in a pool. Without client keys, the routes that share a pool count as its clients.
func (c *controller) classify(r *request, p *pool) queue.Class {
	client, cost := uint64(0), 1.0
	switch {
	case r.caller.Client != "":
		client = maphash.String(keySeed, r.caller.Client)
	case p.inRounds && len(c.routes.busy) > 2:
		client, cost = r.route.hash, c.cpu.cost(r.route)
	case len(p.members) > 1 && r.route.state() == Limited:
		client, cost = r.route.hash, p.model.Cost(&r.route.member)
	}
	return p.queue.Classify(int(min(max(r.caller.Priority, Low), High)-Low), client, cost)
}

// screen returns a cause to refuse a request that has found no slot, unless it is worth queueing.
func (c *controller) screen(now seconds, r *request) queue.Cause {
	p := r.pool
	if p.limit <= 0 {
		return queue.Overloaded
	}
	full := c.queued >= c.maxQueue || p.inRounds && p.queue.Len() >= queuePerCPU*c.cpu.rounds.Least
	return p.queue.Screen(now, r.class, r.deadline-now, full)
}

// refuse counts a refusal in the pool that the request has reached, and picks its wait.
func (c *controller) refuse(now seconds, r *request, why queue.Cause) Refusal {
	reason, least := c.reasonFor(r, why), shortestRetry
	switch reason {
	case ReasonMemory, ReasonShutdown:
		least = 1 // Neither passes sooner than a collection or a restart.
		fallthrough
	case c.overload:
		r.pool.level.Value = 1
	}
	c.refused[reason]++
	if r.route != nil {
		r.route.refused++
	}
	r.release()
	return Refusal{Reason: reason, RetryAfter: duration(r.pool.retryAfter(least))}
}

func (c *controller) reasonFor(r *request, why queue.Cause) Reason {
	switch {
	case c.closed:
		return ReasonShutdown
	case why == queue.TooLate:
		return ReasonBudget
	case r.pool == &c.global && c.pressure.MemoryRoom < 1:
		return ReasonMemory
	}
	return c.overload
}

// estimate counts what would have been refused, were the limiter not just observing.
func (c *controller) estimate(now seconds, r *request, why queue.Cause) {
	var refused uint64
	reason := ReasonOverload
	// Nothing is held back, so it is the requests past the limit that stand for the refusals.
	if over := c.global.inFlight + 1 - c.global.limit; why != 0 || over > 0 && rand.IntN(c.global.inFlight+1) < over {
		refused, reason = 1, c.reasonFor(r, why)
	} else if r.route.dryRun != nil {
		refused = r.route.dryRun.Arrive(now)
	}
	if refused > 0 {
		c.wouldRefuse[reason] += refused
		r.route.refused += refused
	}
}
