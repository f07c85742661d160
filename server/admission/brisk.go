package admission

import "context"

const (
	// Around work shorter than briskLatency, reading the clock twice is a cost that shows.
	briskLatency = 10e-6
	// briskRun is how many such calls go untimed after each timed one. It is prime, so as not to fall in step
	// with a pattern in the calls.
	briskRun = 13
)

// acquireBriskly admits a call without reading the clock, if the gate has ample room, its work is very short and a
// call was timed just before.
func (g *gate) acquireBriskly(ctx context.Context, caller Caller, permit *Permit) bool {
	if !g.brisk.Load() || caller != (Caller{}) || ctx.Err() != nil {
		return false
	}
	if _, timed := ctx.Deadline(); timed {
		return false
	}
	g.mu.Lock()
	admit := g.untimed < briskRun && 2*g.inFlight < g.limit
	if admit {
		g.untimed++
		g.inFlight++
		g.arrived++
		g.admitted++
		g.level.asked++
		g.backlog.arrivals[classOf(Normal, underShare)]++
		g.ages.now[0]++
		permit.gate, permit.slot.term, permit.untimed = g, g.leases.take(), true
	} else {
		g.untimed = 0
	}
	g.mu.Unlock()
	return admit
}

// releaseBriskly ends an untimed call, unless someone may be waiting for that.
func (g *gate) releaseBriskly(p *Permit) bool {
	g.mu.Lock()
	release := !p.ended && g.inFlight < g.limit && g.leases.lapsed == 0
	if release {
		p.ended = true
		g.completed++
		g.inFlight--
		g.leases.give(p.slot.term)
	}
	g.mu.Unlock()
	return release
}
