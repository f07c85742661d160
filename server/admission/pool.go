package admission

import (
	"slices"

	"github.com/flyball/flyball/server/internal/capacity"
	"github.com/flyball/flyball/server/internal/queue"
)

// pool holds back the lanes that wait for one resource. They have one limit and one queue, so that priorities and
// fairness apply across them.
type pool struct {
	gate
	model   *capacity.Pool
	members []*route
}

// suspect puts a lane on trial: with the trial under way if there is one, since a queue that two lanes fill will not
// drain for one.
func (c *core) suspect(now seconds, lane *route, evidence *capacity.Evidence) {
	if c.observe {
		lane.shadow = capacity.NewShadow(now, evidence, queue.SurgePatience)
		lane.watch.Forget()
		c.note(lane, capacity.Change{To: Limited, Reason: evidence.Reason})
		return
	}
	if i := slices.IndexFunc(c.pools, func(p *pool) bool { return p.model.Draining() }); i >= 0 {
		c.join(now, c.pools[i], lane, evidence)
	} else {
		c.try(now, lane, evidence)
	}
	if lane == c.routes.other {
		for r := range c.routes.all {
			if !r.busy && r.watch.Spared(evidence) {
				c.routes.promote(r)
			}
		}
	}
}

// try begins a trial of one lane.
func (c *core) try(now seconds, lane *route, evidence *capacity.Evidence) {
	p := &pool{gate: gate{queue: queue.New(c.maxWait, c.dropped), level: lane.level}}
	p.model, lane.member = capacity.NewPool(now, evidence)
	c.pools = append(c.pools, p)
	c.enrol(p, lane, evidence.Reason)
	p.setPace(now, tickInterval)
}

func (c *core) join(now seconds, p *pool, lane *route, evidence *capacity.Evidence) {
	lane.member = p.model.Join(now, evidence)
	c.enrol(p, lane, evidence.Reason)
}

func (c *core) reviewPool(now, elapsed seconds, p *pool) {
	if len(p.members) == 0 { // It was gathered into another earlier in this review.
		return
	}
	if p.model.Draining() {
		c.gather(now, p)
	}
	c.follow(now, p, p.model.Review(now, p.inFlight, p.queue.Wanted(now)))
	if len(p.members) > 0 {
		p.setPace(now, elapsed)
		c.servePool(now, p)
	}
}

func (p *pool) setPace(now, elapsed seconds) {
	m := p.model
	p.limit = m.Limit()
	p.review(now, elapsed, queue.Pace{
		Rate: m.Rate(), Latency: m.Latency(), Burstiness: m.Burstiness(),
		Measured: m.State() == Limited, Learned: true, Trial: m.State() == Trial, Settled: m.Settled(),
	})
}

func (c *core) servePool(now seconds, p *pool) {
	if p != nil {
		p.limit = p.model.Limit()
		c.serve(now, &p.gate)
	}
}

// gather widens a trial to whatever has slowed along with it, and narrows it to what drains along with it.
func (c *core) gather(now seconds, p *pool) {
	for _, lane := range slices.Clone(c.routes.lanes) {
		switch other := lane.pool; {
		case other == nil:
			if evidence := lane.watch.SlowedWith(now, p.model); evidence != nil {
				c.join(now, p, lane, evidence)
			}
		case other == p:
			if len(p.members) > 1 && p.model.DrainedEarly(now, &lane.member, lane.holding, p.inFlight) {
				c.move(now, lane, nil, capacity.QuickerThanIt)
			}
		case other.model.Slowed():
			c.move(now, lane, p, capacity.SlowedWith)
		}
	}
}

// follow carries out a pool's change of state.
func (c *core) follow(now seconds, p *pool, change capacity.Change) {
	if change.Reason == capacity.NoQuicker && p.model.Draining() {
		c.gather(now, p) // Another route may have kept the queue full.
	}
	if change.To != p.model.State() {
		return
	}
	for _, lane := range slices.Clone(p.members) {
		if change.To == Free {
			if found := p.model.Found(); found != (capacity.Capacity{}) {
				lane.watch.Remember(found)
				lane.slope.Set(now, 1/p.model.Rate())
				lane.level.Value = p.level.Value
			} else if change.Reason != capacity.NobodyWaits {
				lane.watch.Remember(found) // What it remembered may be what led to this mistake.
			}
			c.remove(p, lane)
		}
		c.note(lane, change)
	}
	if change.To == Free {
		c.reroute(now, p, func(*waiter) bool { return true })
	}
}

// compare moves a route into a pool whose queue it proves to wait in, or out of one that it does not.
func (c *core) compare(now seconds, v *visit, latency seconds) {
	lane := v.lane
	if p := v.pool; p != nil && p == lane.pool {
		p.model.Waited(&lane.member, v.wait, latency)
		if r := v.rare; r != nil && !r.busy && r.link.Add(p.model, v.wait, latency, 0) == capacity.Apart && c.routes.promote(r) {
			c.note(r, capacity.Change{To: Free, Reason: capacity.QuickerThanIt})
			c.reroute(now, p, func(w *waiter) bool { return w.rare == r })
		}
		if len(p.members) > 1 && lane.link.Add(p.model, v.wait, latency, lane.holding) == capacity.Apart {
			c.move(now, lane, nil, capacity.QuickerThanIt)
		}
	}
	departed := v.rare != nil && v.rare.busy // Its route has left the rare ones, and says nothing of them.
	if p := v.peer; p != nil && p != lane.pool && len(p.members) > 0 && lane.busy && !departed {
		switch relation := lane.peerLink.Add(p.model, v.peerWait, latency, lane.holding); {
		case relation == capacity.Apart:
			lane.comparisons++
		case relation == capacity.Shared && lane.pool == nil:
			c.join(now, p, lane, lane.peerLink.Evidence(lane.holding))
		case relation == capacity.Shared && lane.pool.model.State() == Limited:
			c.move(now, lane, p, capacity.SlowedWith)
		}
	}
}

// move takes a lane from its pool to another, or else to a trial of its own: it may have a limit of its own.
func (c *core) move(now seconds, lane *route, to *pool, reason capacity.Reason) {
	from := lane.pool
	evidence := from.model.Leave(&lane.member, lane.holding, reason)
	if c.remove(from, lane); to == nil {
		c.try(now, lane, evidence)
	} else {
		c.join(now, to, lane, evidence)
	}
	c.reroute(now, from, func(w *waiter) bool { return w.lane == lane })
}

func (c *core) followShadow(now seconds, lane *route, outcome capacity.Outcome) {
	if change := lane.shadow.End(now, outcome, lane.holding); change.To == Free {
		lane.shadow = nil
		c.note(lane, change)
	}
}

func (c *core) enrol(p *pool, lane *route, reason capacity.Reason) {
	lane.pool, p.members = p, append(p.members, lane)
	p.inFlight += lane.holding
	p.limit = p.model.Limit()
	lane.watch.Forget()
	c.note(lane, capacity.Change{To: p.model.State(), Reason: reason})
}

func (c *core) remove(p *pool, lane *route) {
	lane.pool, p.members = nil, slices.DeleteFunc(p.members, func(r *route) bool { return r == lane })
	p.inFlight -= lane.holding
	c.pools = slices.DeleteFunc(c.pools, func(p *pool) bool { return len(p.members) == 0 })
}

func (c *core) reroute(now seconds, from *pool, chosen func(*waiter) bool) {
	for _, queued := range from.queue.Extract(chosen) {
		w := queued.Request
		if c.queued--; w.rare != nil && w.rare.busy {
			w.lane.users--
			w.place = place{lane: w.rare}
		}
		if w.gate = &c.front; w.lane.pool != nil {
			w.gate = &w.lane.pool.gate
		}
		c.moveOn(now, w)
	}
}
