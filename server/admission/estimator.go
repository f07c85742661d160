package admission

import "math"

const (
	// firstLimit is small enough that even a backend of one worker is not buried, and is the least limit of a
	// server that is not saturated.
	firstLimit = 8
	// shortestLatency keeps ratios finite where the clock is coarse or stands still.
	shortestLatency = 1e-6
	// shortestWindow spreads the cost of a decision over many calls where calls are very short.
	shortestWindow = 100e-6

	// While the server keeps up, the limit is this multiple of the working concurrency: room for a burst, or for
	// service time to double.
	headroom = 2.5
	// The multiple lies between these while callers wait and latency shows that there is room for them.
	leastGrowth, growth = 2.0, 3.0
	// Latency this many times the baseline, with callers waiting, means that the server is saturated.
	saturatedRatio = 1.4
	// From this multiple it does so even if few wait.
	plainRatio = 4
	// provenHalfLife is how long a quiet server keeps half the room that it was seen to have.
	provenHalfLife = 60.0
)

// load accumulates samples, each a latency and the concurrency at which that request was admitted.
type load struct{ count, concurrency, latency float64 }

func (l *load) add(other load) {
	l.count += other.count
	l.concurrency += other.concurrency
	l.latency += other.latency
}

func (l *load) scale(by float64) { *l = load{l.count * by, l.concurrency * by, l.latency * by} }

// ratio is mean latency as a multiple of the baseline.
func (l load) ratio(baseline seconds) float64 { return l.latency / l.count / baseline }

// working is how many of the requests in flight were being served rather than queued. By Little's law it is
// throughput times the baseline; on a saturated server it is the capacity.
func (l load) working(baseline seconds) float64 {
	return max(1, l.concurrency/l.count/max(1, l.ratio(baseline)))
}

// strain is how the queue in front of the server is doing.
type strain uint8

const (
	coping     strain = iota
	backlogged        // more wait than chance explains
	shedding
)

// estimator finds the concurrency limit from latency samples. It has no clock or lock, and enforces nothing.
// docs/go-api.md explains the method.
type estimator struct {
	limit, most int
	fixed       bool // a bulkhead's: it measures, and the limit stays

	base      baseline
	curve     curve
	slope     slope
	window    load    // since the last decision
	latencies moments // of the window
	full      float64 // how many of the window's requests ended with every slot taken
	recent    load    // the windows since the last sudden change, older ones fading

	latency   seconds // recent mean
	working   float64
	proven    float64 // the most working concurrency lately seen
	saturated bool
	queue     strain
	calm      float64 // samples in a row that say the present state no longer holds
	roomy     float64 // samples in a row at the limit with no sign of a queue
	carry     float64 // the fraction of a slot that the last limits left out
	timeouts  float64 // requests given up after a long time, less twice the samples since
	timingOut seconds // when they began
	decidedAt seconds

	unqueued int // requests admitted at up to this concurrency count towards the baseline
	probe    probe
}

func newEstimator(most int, fixed bool) estimator {
	e := estimator{limit: min(firstLimit, most), most: most, fixed: fixed}
	if fixed {
		e.limit = most
	}
	e.unqueued = e.limit
	e.base.variation = assumedVariation
	e.base.open(firstLimit)
	return e
}

// admit notes a request that is the nth in flight, and returns its cohort.
func (e *estimator) admit(start seconds, n int) uint32 {
	if n > e.unqueued {
		return 0
	}
	return e.base.join(start)
}

// end notes a request that has given up its slot; a negative latency is no sample. full says whether every slot
// was taken, and queue how those waiting are doing.
func (e *estimator) end(now seconds, s slot, latency seconds, full bool, queue strain) {
	e.queue = queue
	if s.cohort == e.base.cohort {
		e.base.leave(s.start, latency)
		e.followCohort(now)
	}
	if latency < 0 {
		if !e.fixed && e.base.mean > 0 && now-s.start > max(shortestStall, e.base.mean) {
			e.timedOut(now, now-s.start, s.concurrency)
		}
		return
	}
	e.timeouts = max(0, e.timeouts-2)
	if e.base.mean == 0 {
		e.base.mean = max(shortestLatency, latency)
	}
	if e.latency == 0 {
		e.latency = e.base.mean
	}
	sample := load{1, float64(s.concurrency), latency}
	e.window.add(sample)
	e.latencies.add(latency)
	if e.slope.centre > 0 && full {
		e.slope.add(sample, max(8, e.working, 150*e.base.variation))
	}
	e.curve.add(s.concurrency, sample)
	if full {
		e.full++
	}
	if e.window.count >= e.windowSize() && (full || now-e.decidedAt >= shortestWindow) {
		e.decide(now)
		e.window, e.latencies, e.full, e.decidedAt = load{}, moments{}, 0, now
	}
}

// windowSize is how many samples a decision takes: more where latency varies more.
func (e *estimator) windowSize() float64 {
	if !e.saturated {
		return max(4, e.working/4, 12*e.base.variation)
	}
	return max(4, e.working/2, 24*e.base.variation)
}

func (e *estimator) decide(now seconds) {
	if e.base.known.count == 0 && e.base.ended.count > 0 {
		e.base.guess(now)
	}
	e.base.observe(e.latencies)
	if e.probe.phase != notProbing {
		return
	}
	if e.remember(); e.fixed {
		return
	}
	pressed := e.full > e.window.count/2
	ratio := e.recent.ratio(e.base.mean)
	if working := e.measureWorking(); pressed || !e.saturated || working > e.working {
		e.working = working
	}
	e.proven = max(e.working, e.proven*math.Exp2((e.decidedAt-now)/provenHalfLife))
	if e.saturated {
		e.calm = streak(e.calm, e.window.count, !pressed && e.queue == coping)
		e.roomy = streak(e.roomy, e.window.count, pressed && ratio < 1+e.slack()/4)
		e.saturated = e.calm < 2*e.memory()
	} else if pressed && (e.queue > coping || ratio > plainRatio) &&
		ratio > saturatedRatio+e.base.noise(e.recent.count)+e.base.error() {
		e.saturated, e.calm, e.roomy, e.probe.depth = true, 0, 0, 0
	}
	if e.saturated {
		e.proven, e.curve.knee = e.working, e.working
	}
	if e.base.known.count > 0 {
		e.unqueued = max(1, int(math.Round(probeDepth*e.working)))
	}
	if e.startProbe(now, ratio, pressed) {
		return
	}
	e.setLimit(pressed)
}

// measureWorking is the recent working concurrency. Where a few requests take most of the time, it is known only
// roughly, and a short queue adds little to the slowest: there it is better to guess high.
func (e *estimator) measureWorking() float64 {
	working := max(e.recent.working(e.base.mean), min(e.base.variation, firstLimit/2))
	if !e.base.firm() && e.base.variation > 2 && e.recent.count > 0 {
		// A queue evens latencies out. If they are still this uneven, the baseline has more likely missed the dear requests.
		working = max(working, e.recent.concurrency/e.recent.count*min(0.4, math.Sqrt(e.base.variation)/8))
	}
	return working
}

func streak(length, more float64, holds bool) float64 {
	if holds {
		return length + more
	}
	return 0
}

// memory is how many samples the recent figures rest on.
func (e *estimator) memory() float64 { return max(16, 2*e.working, 200*e.base.variation) }

// remember adds the window to the recent figures, or starts them afresh if it contradicts them.
func (e *estimator) remember() {
	if e.recent.count > 0 {
		working, was := e.window.working(e.base.mean), e.recent.working(e.base.mean)
		tolerance := 1.4 + significant*e.base.noise(e.window.count)
		slower := e.window.latency/e.window.count > tolerance*e.recent.latency/e.recent.count
		switch {
		case slower && working*tolerance < was && e.full > 0:
			e.recent, e.curve = load{}, curve{}
			e.slope.pause()
		case working > was*1.25 && !e.saturated && e.full > 0, working > was*tolerance:
			e.recent = load{}
		default:
			e.recent.scale(min(1, max(0, e.memory()-e.window.count)/e.recent.count))
		}
	}
	e.recent.add(e.window)
	e.latency = max(shortestLatency, e.recent.latency/e.recent.count)
}

// slack is how far above capacity a saturated server's limit stands. Some is needed to notice capacity growing,
// and more where the measurements are noisier.
func (e *estimator) slack() float64 {
	return min(1, 0.15+0.1*e.base.variation+e.base.error()+0.25/e.working)
}

func (e *estimator) setLimit(pressed bool) {
	var target float64
	if !e.saturated {
		e.slope.pause()
	}
	switch {
	case e.saturated:
		factor := max(e.slope.factor(), min(4, 2*e.roomy/e.memory()))
		if e.queue != shedding {
			// The backlog may yet be cleared, and until then it matters little on which side of the gate it waits.
			factor = max(factor, 1.5)
		}
		target = e.slope.next(e.working, e.working*e.slack()*factor)
	case pressed:
		// Samples lag a service time behind the limit, so growth eases at the first sign of a queue.
		sign := max(1, e.latency/e.base.mean/(1+e.base.error()))
		target = max(firstLimit, e.working*max(leastGrowth, growth/sign/sign))
	default:
		target = max(headroom*e.working+firstLimit/2, 1.25*e.proven, firstLimit)
	}
	// Carrying the fraction lets a limit of 4.3 be 5 three times in ten, so that small servers are explored too.
	whole, fraction := math.Modf(min(target, float64(e.most)) + e.carry)
	e.limit, e.carry = min(int(whole), e.most), fraction
}

// capacity is how many requests the server can work on at once, as far as is known.
func (e *estimator) capacity() float64 {
	switch {
	case e.fixed:
		return float64(e.most)
	case e.saturated:
		return e.working
	}
	return min(e.curve.capacity(), float64(e.most))
}
