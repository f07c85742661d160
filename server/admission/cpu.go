package admission

import (
	"math"

	"github.com/flyball/flyball/server/internal/pressure"
)

const (
	// A request has plainly worked all its time if that was under mostWork, and its route had no more in flight than
	// there are CPUs. Any other may have blocked.
	mostWork = 0.02
	// workSpan is the time over which work and completions are averaged.
	workSpan = 0.05
	// While plain work fills busyShareOfCPUs, lag is measured at the first of these intervals; otherwise at the second,
	// if leastRate requests end in a second.
	busyShareOfCPUs, oftenSwept, seldomSwept, leastRate = 0.2, 0.02, 0.1, 50
	// While it fills fullShareOfCPUs, a lag of shortLag is put on trial. Otherwise it takes longLag, since the cause may
	// be other work, and a trial would only add to the wait.
	fullShareOfCPUs, shortLag, longLag = 0.45, 0.025, 0.3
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
	ended         float64
	spent, worked seconds // in handlers, up to mostWork each; and plainly at work
}

// end takes the whole time that a request was in its handler.
func (u *cpu) end(r *route, took seconds) {
	const memory = 16
	u.ended++
	r.work += (min(took, mostWork) - r.work) / memory
	if u.spent += min(took, mostWork); took < mostWork && r.holding <= u.rounds.Least {
		u.worked += took
	}
}

// cost is what a route's request takes of the CPUs, as a multiple of the mean.
func (u *cpu) cost(r *route) float64 { return r.work * u.ended / max(u.spent, 1e-9) }

// rate is the requests a second that lately ended.
func (u *cpu) rate() float64 { return max(1, u.ended/workSpan) }

func (c *core) reviewCPU(now, elapsed seconds) {
	u, g := c.cpu, &c.front
	keep := math.Exp(-elapsed / workSpan)
	u.ended, u.spent, u.worked = keep*u.ended, keep*u.spent, keep*u.worked
	use, age := u.worked/workSpan/float64(u.rounds.Least), now-u.sweptAt
	switch {
	case g.paced:
		if g.credit > 0 && !g.queue.Wanted(now) {
			u.rounds.Stop()
			g.paced = false
		}
	case u.sweeping:
		if (age > longLag || age > shortLag && use > fullShareOfCPUs) && u.rounds.Begin(duration(now)) {
			g.paced, g.credit = true, 0
		}
	case age > oftenSwept && use > busyShareOfCPUs, age > seldomSwept && u.rate() > leastRate:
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
