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
	busyShareOfCPUs, oftenMeasured, seldomMeasured, leastRate = 0.2, 0.02, 0.1, 50
	// While it fills fullShareOfCPUs, a lag of shortLag is put on trial. Otherwise it takes longLag, since the cause may
	// be other work, and a trial would only add to the wait.
	fullShareOfCPUs, shortLag, longLag = 0.45, 0.025, 0.3
	// queuePerCPU bounds those who wait for each CPU. To queue a cheap request costs about as much as to refuse it, so a
	// flood must not be queued for long.
	queuePerCPU = 2000
)

// cpu follows the queue for the CPUs, in a Limiter that takes its own readings.
type cpu struct {
	rounds    pressure.Rounds
	yielding  bool
	yieldedAt seconds // when the last Yield began

	// Sums that fade over workSpan.
	ended         float64
	spent, worked seconds // in handlers, up to mostWork each; and plainly at work
}

// end takes the whole time that a request was in its handler.
func (u *cpu) end(r *route, took seconds) {
	const memory = 16
	u.ended++
	r.work += (min(took, mostWork) - r.work) / memory
	if u.spent += min(took, mostWork); took < mostWork && r.inFlight <= u.rounds.Least {
		u.worked += took
	}
}

// cost is what a route's request takes of the CPUs, as a multiple of the mean.
func (u *cpu) cost(r *route) float64 { return r.work * u.ended / max(u.spent, 1e-9) }

// rate is the requests a second that lately ended.
func (u *cpu) rate() float64 { return max(1, u.ended/workSpan) }

func (c *controller) reviewCPU(now, elapsed seconds) {
	u, p := c.cpu, &c.global
	keep := math.Exp(-elapsed / workSpan)
	u.ended, u.spent, u.worked = keep*u.ended, keep*u.spent, keep*u.worked
	use, age := u.worked/workSpan/float64(u.rounds.Least), now-u.yieldedAt
	switch {
	case p.inRounds:
		if p.roundLeft > 0 && !p.queue.Wanted(now) {
			u.rounds.Stop()
			p.inRounds = false
		}
	case u.yielding:
		if (age > longLag || age > shortLag && use > fullShareOfCPUs) && u.rounds.Begin(duration(now)) {
			p.inRounds, p.roundLeft = true, 0
		}
	case age > oftenMeasured && use > busyShareOfCPUs, age > seldomMeasured && u.rate() > leastRate:
		c.measureLag(now)
	}
}

// measureLag starts a Yield, unless one is under way. While requests are admitted in rounds, its end begins the next.
func (c *controller) measureLag(began seconds) {
	u, p := c.cpu, &c.global
	if u.yielding || c.closed {
		return
	}
	u.yielding, u.yieldedAt = true, began
	arrived := c.arrived
	go func() {
		pressure.Yield()
		now := c.lock()
		defer c.unlock()
		if u.yielding = false; !p.inRounds {
			return
		}
		p.roundLeft = u.rounds.Next(duration(now), duration(now-began), int(c.arrived-arrived))
		if p.inRounds = u.rounds.Active(); p.inRounds && p.roundLeft == 0 {
			c.measureLag(now)
		}
		c.serve(now, p)
	}()
}
