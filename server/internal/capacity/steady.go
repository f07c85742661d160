package capacity

import "math"

const (
	// A pool is held where typical latency is this many spreads over the baseline, and this many of the baseline's
	// standard errors. The short queue that this keeps is what shows that no worker stands idle.
	marginSpreads, marginErrors = 0.35, 1.5
	// crowdedSpreads replaces the first on a backend that slows when crowded, where a queue costs throughput.
	crowdedSpreads = 0.1
	// mostMargin bounds that ratio where latencies are very uneven.
	mostMargin = 3
	// The limit moves after each window, which is as long as the limit and at least smallestWindow. It goes by the last
	// few windows, unless one is this many standard errors from them.
	smallestWindow, recentWindows, sudden = 16, 3, 3.5
	// When the limit has moved by this factor, it may be the service time that changed and not the capacity.
	doubtful = 1.5
)

// window is the requests that have ended since the limit last moved.
type window struct {
	sample
	sum       seconds
	full      float64 // how many were admitted near the limit
	unsettled int     // requests still to end before the last probe or rise has left no trace
}

// known is the baseline. The last probe's slowest members count at their age until they end.
func (p *Pool) known(now seconds) sample {
	if p.phase == probing {
		return p.baseline
	}
	return p.baseline.plus(p.probe.sofar(now), baselineMemory*float64(p.probe.size))
}

// wanted is the slowness to hold the pool at.
func (p *Pool) wanted(now seconds) float64 {
	known, spreads := p.known(now), marginSpreads
	if p.crowded {
		spreads = crowdedSpreads
	}
	return known.slowness() * min(mostMargin, math.Exp(known.spread()*(spreads+marginErrors/math.Sqrt(known.count))))
}

// throughput is requests a second, by Little's law.
func (p *Pool) throughput(s sample) float64 { return s.concurrency() / (s.typical() + p.skew) }

// concurrencyFor is where slowness would be as given, judging by s. Each request in a queue adds the time between two
// completions to the wait.
func (p *Pool) concurrencyFor(slowness float64, s sample) float64 {
	return s.concurrency() + p.throughput(s)*s.typical()*(slowness/s.slowness()-1)
}

// addToWindow takes a request that has ended, and moves the limit when that is full.
func (p *Pool) addToWindow(now seconds, m PoolMark, latency seconds) {
	if p.window.unsettled > 0 {
		p.window.unsettled--
		return
	}
	p.window.add(latency, m, 1)
	p.window.sum += latency
	if m.concurrency >= math.Floor(p.target/doubtful) {
		p.window.full++
	}
	if p.window.count < max(smallestWindow, p.target) {
		return
	}
	ended, full := p.window.sample, p.window.full > p.window.count/2
	p.skews = min(p.skews+ended.count, max(skewMemory, ended.count))
	p.skew += (p.window.sum/ended.count - ended.typical() - p.skew) * ended.count / p.skews
	p.window = window{}
	if p.before.count > 0 && ended.over(p.before) > sudden {
		p.before = ended
	} else if full {
		p.before = p.before.plus(ended, recentWindows*ended.count)
	} else {
		return
	}
	p.steer(now, ended.count)
}

func (p *Pool) steer(now seconds, ended float64) {
	known, target := p.known(now), p.concurrencyFor(p.wanted(now), p.before)
	unqueued := p.concurrencyFor(known.slowness(), p.before)
	p.rate = p.throughput(p.before)
	p.toProbe.left -= ended
	p.toRise.left -= ended
	// A check holds work back, or makes it wait, to no purpose unless the pool is in demand.
	pressed := p.idle < freeShare/5
	p.proven = p.proven || pressed && min(p.toProbe.left, p.toRise.left) <= 0
	switch p.setTarget(target); {
	case target*doubtful < p.checked:
		p.toRise = schedule{} // Another route may have taken the capacity, which a rise shows best.
		// A deep cut on the word of one window would cost more than a second probe.
		p.startProbe(max(probeDepth*unqueued, p.before.concurrency()/deepestCut), smallestBatch)
	case target > doubtful*p.checked+1, pressed && p.toRise.left <= 0:
		p.startRise(target)
	case pressed && p.toProbe.left <= 0:
		p.startProbe(probeDepth*unqueued, refiningBatch)
	}
}

// startSteady ends a probe or a rise. The first requests to end after it are from before, or else the quick ones.
func (p *Pool) startSteady(target float64) {
	p.phase, p.window, p.delivered = steady, window{unsettled: p.limit + int(target)}, counter{}
	p.setTarget(target)
	p.checked, p.rate = p.target, p.throughput(p.before)
}

// setTarget carries the fraction over, so that a target of 4.3 is a limit of 5 three times in ten.
func (p *Pool) setTarget(target float64) {
	p.target = max(1, target)
	whole, fraction := math.Modf(p.target + p.carry)
	p.limit, p.carry = int(whole), fraction
}
