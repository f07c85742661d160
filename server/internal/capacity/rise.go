package capacity

import "math"

const (
	// A rise is no larger than its batch needs to measure it: the limit grows by this many times its square root, and by
	// between these shares of itself. A routine one is also no more than riseSpreads.
	riseRoots, leastRise, mostRise, riseSpreads = 4, 0.4, 1.0, 1.6
	// If throughput grows as the limit to the power plainGain, there is no queue yet. From usefulGain the backend is one
	// that nears its peak gradually, as replicas behind a load balancer do, and is worth a longer queue.
	plainGain, usefulGain = 0.7, 0.35
	// It takes this many standard errors of lost throughput to call a backend one that slows when crowded.
	crowdedErrors = 2
)

// startRise raises the limit for one batch. After a probe or another rise it is climbing towards a capacity not yet known.
func (p *Pool) startRise(from float64) {
	climbing := p.phase != steady
	rise := min(max(riseRoots/math.Sqrt(from), leastRise), mostRise)
	if !climbing {
		rise = min(rise, riseSpreads*p.known(p.reviewedAt).spread())
	}
	p.risingFrom, p.phase, p.target, p.limit = p.phase, rising, from, int(from*(1+rise)+roundUp)
	p.deliveredSteady, p.delivered = p.delivered, counter{}
	if climbing {
		p.open(&p.rise, smallestBatch)
	} else {
		p.open(&p.rise, refiningBatch)
	}
}

func (p *Pool) endRise(now seconds) {
	s, climbing := p.rise.sofar(now), p.risingFrom != steady
	// margin is the standard errors by which the rise beat the given gain.
	margin := func(gain float64) float64 {
		typical := s.typical() * p.before.slowness() / s.slowness() // before, had the mix been the same
		even := (typical+p.skew)*math.Pow(s.concurrency()/p.before.concurrency(), 1-gain) - p.skew
		return math.Log(even/s.typical()) / s.noise(p.before)
	}
	// A backend that serves in no order lets enough through quickly to pass for one with room, but finishes no more.
	delivered := p.delivered.rate() > p.deliveredSteady.rate()*math.Pow(s.concurrency()/p.before.concurrency(), usefulGain)
	target, timedOut := p.target, p.rise.timedOut(p.trial.unserved)
	p.crowded = !timedOut && margin(0) < -crowdedErrors
	p.toRise.put(4, furthestRises, target)
	switch {
	case timedOut:
	case p.underused(s) && margin(usefulGain) > -significant, climbing && margin(plainGain) > -1,
		delivered && margin(plainGain) > 0 && margin(0) > sudden:
		p.before, p.rate = s, p.throughput(s)
		p.forgetCorrelations()
		p.startRise(float64(p.limit))
		return
	case p.risingFrom == probing && margin(usefulGain) < -significant && p.target > 1:
		// The first step up bought nothing, so the probe had not gone deep enough.
		p.startProbe(p.target/2, smallestBatch)
		return
	case climbing:
		p.toRise.put(0, furthestRises, target)
		p.toProbe.put(0, furthestProbes, target)
		if target = max(target, p.concurrencyFor(p.wanted(now), s)); margin(0) > 0 {
			p.before = s
		}
	case delivered && margin(usefulGain) > 0 && margin(0) > significant:
		p.baseline, p.before, p.probe = s, s, batch{size: p.rise.size}
		p.forgetCorrelations()
		p.toRise, target = schedule{}, float64(p.limit)
	}
	p.startSteady(target)
}
