package capacity

import "math"

const (
	// A Correlation is looked at after each correlationStep requests, and rests on about the last longestCorrelation.
	correlationStep, longestCorrelation = 8, 4096
	// A route shares a queue if its latency takes up the first of these shares of what the pool's does, and not if it
	// takes up under the second.
	sharedSlope, apartSlope = 0.5, 0.3
	// Under leastSlope a route is only jostled, as by a busy event loop. A place in the queue would cost it many times more.
	leastSlope = 0.1
	// certain is the standard errors that an answer takes. The question is asked again and again.
	certain = 5
	// fewRunning is how many times as many requests must have ended as still run. Until then the slow ones are missing.
	fewRunning = 10
)

// Correlation finds out whether a route waits in a pool's queue. A pool moves its limit up and down, and with it the wait;
// a route that shares the resource follows. The zero Correlation is ready.
type Correlation struct {
	pool  *Pool
	epoch uint32
	fit   regression
}

// Relation is a Correlation's answer.
type Relation uint8

// The relations.
const (
	Unknown Relation = iota
	Shared
	Apart
)

// Wait is how long a request that joins the given number in flight would wait for the pool's resource.
func (p *Pool) Wait(inFlight int) seconds {
	return max(0, float64(inFlight-p.longPolls.count)/p.rate-p.Latency())
}

// Waited takes the latency of a member's request that was admitted when Wait was as given.
func (p *Pool) Waited(m *Member, wait, latency seconds) {
	p.waits.fade(longestCorrelation)
	p.waits.add(wait, latency-math.Exp(m.usual))
}

// forgetCorrelations is for when the expected waits have proved wrong.
func (p *Pool) forgetCorrelations() { p.epoch, p.waits = p.epoch+1, regression{} }

// Add is Waited for one route, which has the given number still in flight.
func (c *Correlation) Add(p *Pool, wait, latency seconds, running int) Relation {
	if c.pool != p || c.epoch != p.epoch {
		*c = Correlation{pool: p, epoch: p.epoch}
	}
	t := &c.fit
	t.fade(longestCorrelation)
	if t.add(wait, latency); int(t.count)%correlationStep != 0 || !p.Settled() || !p.proven {
		return Unknown
	}
	slope, noise := t.slope()
	whole, wholeNoise := p.waits.slope()
	// Where a resource is shared out, as a CPU is, a quick request waits less in proportion.
	expected := min(1, whole) * min(1, t.y/t.count/p.Latency())
	switch {
	case whole < certain*wholeNoise || t.count < refiningBatch:
	case slope < apartSlope*expected && slope+certain*noise < expected:
		return Apart
	case slope > max(certain*noise, sharedSlope*expected, leastSlope) && t.count >= float64(fewRunning*running):
		return Shared
	}
	return Unknown
}

// Evidence is the case for joining the pool, once the Relation is Shared.
func (c *Correlation) Evidence(inFlight int) *Evidence {
	t := &c.fit
	slope, _ := t.slope()
	return &Evidence{Reason: SlowedWith, usual: max(t.y-slope*t.x, t.y/leap/leap) / t.count, inFlight: inFlight}
}
