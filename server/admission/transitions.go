package admission

import (
	"slices"

	"github.com/flyball/flyball/server/internal/capacity"
	"github.com/flyball/flyball/server/internal/queue"
)

// suspect puts a route on trial: with the trial under way if there is one, since a queue that two routes fill will not
// drain for one.
func (c *controller) suspect(now seconds, r *route, evidence *capacity.Evidence) {
	if c.observe {
		r.dryRun = capacity.NewDryRun(now, evidence, queue.SurgePatience)
		r.detector.Forget()
		c.note(r, capacity.Change{To: Limited, Reason: evidence.Reason})
		return
	}
	var underWay *pool
	if i := slices.IndexFunc(c.pools, func(p *pool) bool { return p.model.Draining() }); i >= 0 {
		underWay = c.pools[i]
	}
	c.join(now, r, underWay, evidence)
	if r == c.routes.other {
		for rare := range c.routes.all {
			if !rare.busy && rare.detector.Spared(evidence) {
				c.routes.promote(rare)
			}
		}
	}
}

// join puts a route in a pool or, given none, on trial in a new one.
func (c *controller) join(now seconds, r *route, p *pool, evidence *capacity.Evidence) {
	if p == nil {
		p = &pool{queue: queue.New(c.maxWait, c.dropped), level: r.level}
		p.model, r.member = capacity.NewPool(now, evidence)
		c.pools = append(c.pools, p)
		defer p.reviewByModel(now, tickInterval)
	} else {
		r.member = p.model.Join(now, evidence)
	}
	r.pool, p.members = p, append(p.members, r)
	p.inFlight += r.inFlight
	p.limit = p.model.Limit()
	r.detector.Forget()
	c.note(r, capacity.Change{To: p.model.State(), Reason: evidence.Reason})
}

// leave takes a route out of its pool. Its waiters stay there until they are rerouted.
func (c *controller) leave(r *route) {
	p := r.pool
	r.pool, p.members = nil, slices.DeleteFunc(p.members, func(member *route) bool { return member == r })
	p.inFlight -= r.inFlight
	c.pools = slices.DeleteFunc(c.pools, func(p *pool) bool { return len(p.members) == 0 })
}

// move takes a route from its pool to another, or else to a trial of its own: it may have a limit of its own.
func (c *controller) move(now seconds, r *route, to *pool, reason capacity.Reason) {
	from := r.pool
	evidence := from.model.Leave(&r.member, r.inFlight, reason)
	c.leave(r)
	c.join(now, r, to, evidence)
	c.reroute(now, from, func(w *waiter) bool { return w.route == r })
}

// reroute sends the chosen waiters to wherever their routes now lead.
func (c *controller) reroute(now seconds, from *pool, chosen func(*waiter) bool) {
	for _, queued := range from.queue.Extract(chosen) {
		w := queued.Request
		c.queued--
		if w.rare != nil && w.rare.busy {
			w.route.users--
			w.routing = routing{route: w.rare}
		}
		w.pool = c.firstPool(w.routing)
		c.advance(now, w)
	}
}

func (c *controller) reviewPool(now, elapsed seconds, p *pool) {
	if len(p.members) == 0 { // It was merged into another earlier in this review.
		return
	}
	if p.model.Draining() {
		c.regroup(now, p)
	}
	c.apply(now, p, p.model.Review(now, p.inFlight, p.queue.Wanted(now)))
	if len(p.members) > 0 {
		p.reviewByModel(now, elapsed)
		c.serve(now, p)
	}
}

// regroup widens a trial to whatever has slowed along with it, and narrows it to what drains along with it.
func (c *controller) regroup(now seconds, p *pool) {
	for _, r := range slices.Clone(c.routes.busy) {
		switch {
		case r.pool == nil:
			if evidence := r.detector.SlowedWith(now, p.model); evidence != nil {
				c.join(now, r, p, evidence)
			}
		case r.pool == p:
			if len(p.members) > 1 && p.model.DrainedEarly(now, &r.member, r.inFlight, p.inFlight) {
				c.move(now, r, nil, capacity.QuickerThanIt)
			}
		case r.pool.model.Slowed():
			c.move(now, r, p, capacity.SlowedWith)
		}
	}
}

// apply carries out a pool's change of state.
func (c *controller) apply(now seconds, p *pool, change capacity.Change) {
	if change.Reason == capacity.NoQuicker && p.model.Draining() {
		c.regroup(now, p) // Another route may have kept the queue full.
	}
	if change.To != p.model.State() {
		return
	}
	for _, r := range slices.Clone(p.members) {
		if change.To == Free {
			if found := p.model.Found(); found != (capacity.Capacity{}) {
				r.detector.Remember(found)
				r.slope.Set(now, 1/p.model.Rate())
				r.level.Value = p.level.Value
			} else if change.Reason != capacity.NobodyWaits {
				r.detector.Remember(found) // What it remembered may be what led to this mistake.
			}
			c.leave(r)
		}
		c.note(r, change)
	}
	if change.To == Free {
		c.reroute(now, p, everyone)
	}
}

// correlate moves a route out of a pool whose queue it proves not to wait in, or into one whose queue it does.
func (c *controller) correlate(now seconds, m *measurement, latency seconds) {
	r, rare := m.route, m.rare
	if p := m.pool; p != nil && p == r.pool {
		p.model.Waited(&r.member, m.wait, latency)
		if rare != nil && !rare.busy && rare.withPool.Add(p.model, m.wait, latency, 0) == capacity.Apart && c.routes.promote(rare) {
			c.note(rare, capacity.Change{To: Free, Reason: capacity.QuickerThanIt})
			c.reroute(now, p, func(w *waiter) bool { return w.rare == rare })
		}
		if len(p.members) > 1 && r.withPool.Add(p.model, m.wait, latency, r.inFlight) == capacity.Apart {
			c.move(now, r, nil, capacity.QuickerThanIt)
		}
	}
	promoted := rare != nil && rare.busy // It has left the rare routes, and says nothing of them.
	if p := m.peer; p != nil && p != r.pool && len(p.members) > 0 && r.busy && !promoted {
		switch relation := r.withPeer.Add(p.model, m.peerWait, latency, r.inFlight); {
		case relation == capacity.Apart:
			r.peersTried++
		case relation == capacity.Shared && r.pool == nil:
			c.join(now, r, p, r.withPeer.Evidence(r.inFlight))
		case relation == capacity.Shared && r.state() == Limited:
			c.move(now, r, p, capacity.SlowedWith)
		}
	}
}
