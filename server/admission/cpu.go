package admission

import (
	"math"

	"github.com/flyball/flyball/server/internal/pressure"
)

const (
	// mostWork is the most of a request's time that is taken for work on a CPU. Past the scheduler's time slice,
	// handlers overlap, and their route's own limit can see the queue.
	mostWork = 0.01
	// Lag is measured, every sweepInterval, only while handlers could be what fills the CPUs: while their work has come
	// to fillingShare of the CPUs' time over about the last workSpan.
	sweepInterval, fillingShare, workSpan = 0.02, 0.2, 0.05
	// With more in flight than CPUs, some handlers block, and the time that they take may be no work at all.
	blockingInterval = 0.2
	// pacedQueue bounds those who wait for each CPU. To queue a cheap request costs about as much as to refuse it, so a
	// flood must not be queued for long.
	pacedQueue = 2000
)

// cpu follows the queue for the CPUs, in a Limiter that takes its own readings.
type cpu struct {
	rounds   pressure.Rounds
	sweeping bool
	sweptAt  seconds // when the last sweep began

	// Sums that fade over workSpan.
	ended  float64
	worked seconds
}

// end takes the whole time that a request was in its handler.
func (u *cpu) end(r *route, took seconds) {
	const memory = 16
	work := min(took, mostWork)
	u.ended++
	u.worked += work
	r.work += (work - r.work) / memory
}

// cost is what a route's request takes of the CPUs, as a multiple of the mean.
func (u *cpu) cost(r *route) float64 { return r.work * u.ended / max(u.worked, 1e-9) }

// rate is the requests a second that lately ended.
func (u *cpu) rate() float64 { return max(1, u.ended/workSpan) }

func (c *core) reviewCPU(now, elapsed seconds) {
	u, g := c.cpu, &c.front
	keep := math.Exp(-elapsed / workSpan)
	u.ended, u.worked = keep*u.ended, keep*u.worked
	interval := sweepInterval
	if g.inFlight > u.rounds.Least {
		interval = blockingInterval
	}
	switch {
	case u.sweeping && u.rounds.Waiting(duration(now), duration(now-u.sweptAt)):
		g.paced, g.credit = true, 0
	case g.paced && g.credit > 0 && !g.queue.Wanted(now):
		u.rounds.Stop()
		g.paced = false
	case !g.paced && now-u.sweptAt >= interval && u.worked > fillingShare*float64(u.rounds.Least)*workSpan:
		c.sweep(now)
	}
}

// sweep begins a sweep, unless one is under way. While the front gate is paced, its end begins the next round.
func (c *core) sweep(began seconds) {
	u, g := c.cpu, &c.front
	if u.sweeping || c.closed {
		return
	}
	u.sweeping, u.sweptAt = true, began
	arrived := c.arrived
	go func() {
		pressure.Sweep()
		now := c.lock()
		defer c.unlock()
		if u.sweeping = false; !g.paced {
			return
		}
		g.credit = u.rounds.Swept(duration(now), duration(now-began), int(c.arrived-arrived))
		if g.paced = u.rounds.Pacing(); g.paced && g.credit == 0 {
			c.sweep(now)
		}
		c.serve(now, g)
	}()
}
