package admission

import "math"

const (
	// probeDepth is the share of capacity at which the baseline is measured: far enough under it that no queue forms.
	probeDepth = 0.8
	// longestProbe is the most service times that one probe lasts.
	longestProbe = 20
	// The time between probes, as a multiple of the time one takes, grows from the first of these to the second
	// while they agree. At the second they cost under 1% of goodput.
	closestProbes, furthestProbes = 6, 30
	// When capacity seems to have risen by this factor, it may be the service time that fell instead.
	suspiciousRise = 1.4
)

type probePhase uint8

const (
	notProbing   probePhase = iota
	probeFilling            // the limit is lowered
	probeEnding             // the limit is back, and the cohort's slowest members are still running
)

// probe measures the baseline of a saturated server, by holding the limit under its capacity for one cohort.
// Nothing else can tell a queue from slower service.
type probe struct {
	phase      probePhase
	began      seconds
	doubt      float64 // latency over the baseline when it began
	took       seconds
	spacing    float64
	measuredAt seconds // when any cohort last ended
	// depth is the limit of the last probe since the server became saturated, or 0.
	depth int
	found float64 // the capacity as of that probe
	// shallow says that the probe before this one may have met a queue.
	shallow bool
}

// doubtful reports whether the baseline of a saturated server needs measuring. If capacity is no more than the last
// probe's limit, then either that probe met a queue, or the service time has risen since.
func (e *estimator) doubtful() bool {
	depth := float64(e.probe.depth)
	if depth == 1 {
		// No queue is possible, so only latency that a queue could not explain is in doubt.
		return e.recent.ratio(e.base.mean) > 1.5*e.recent.concurrency/e.recent.count
	}
	return depth == 0 || e.working < max(1.05*depth, 0.75*e.probe.found)/(1+max(0, 2*e.base.error()-0.15))
}

// settled reports whether the server is saturated and the limit is known to fit it.
func (e *estimator) settled() bool {
	return e.saturated && e.probe.phase == notProbing && e.recent.count > 0 && !e.doubtful()
}

// owed is how much longer than usual a request may wait, because a recent probe held work back.
func (p *probe) owed(now seconds) seconds {
	if p.phase == probeFilling {
		return now - p.began
	}
	return max(0, p.took-(now-p.began-p.took)/10)
}

// startProbe begins a probe if one is due.
func (e *estimator) startProbe(now seconds, ratio float64, pressed bool) bool {
	size := e.probeSize(now, ratio, pressed)
	if size == 0 {
		return false
	}
	p := &e.probe
	p.phase, p.began, p.doubt = probeFilling, now, max(1, ratio)
	depth, concurrency := probeDepth*e.working, e.recent.concurrency/e.recent.count
	if p.shallow = e.saturated && e.working < 1.05*float64(p.depth); p.shallow {
		depth = min(depth, 2*float64(p.depth)/3)
	}
	// A deep cut on thin evidence costs more than a second probe.
	if !e.saturated {
		depth = max(depth, concurrency/2)
	} else if !e.base.firm() {
		depth = max(depth, concurrency/3)
	}
	if e.queue != shedding && !p.shallow {
		depth += 0.25 // On a small server, one slot fewer would build a backlog.
	}
	p.depth = min(max(1, int(depth+0.3)), e.most)
	e.limit, e.unqueued = p.depth, p.depth
	e.base.open(max(depth/2, min(size, longestProbe*float64(p.depth))))
	e.slope.pause()
	return true
}

// probeSize is how many requests to measure, or 0 for no probe.
func (e *estimator) probeSize(now seconds, ratio float64, pressed bool) float64 {
	p := &e.probe
	// Few samples decide the matter when latency is far above the baseline.
	decisive := min(e.base.enough(), max(2*e.working, 16*e.base.variation/math.Pow(math.Log(max(1.01, ratio)), 2)))
	if !e.base.firm() {
		decisive = max(decisive, e.base.enough()/2)
	}
	age, took := now-p.measuredAt, max(p.took, 3*e.base.mean)
	switch {
	case e.base.known.count == 0 && e.base.seats == 0: // The first cohort is still running.
	case !e.saturated:
		// A server with room supplies unqueued requests by itself, unless its service time has risen.
		if age > furthestProbes*max(took, 3*e.latency) && ratio > saturatedRatio+significant*e.base.noise(e.recent.count) {
			return decisive
		}
	case !pressed:
	case e.doubtful() && (e.queue > coping || ratio > plainRatio):
		return decisive
	case (e.queue == shedding || e.queue > coping && !e.base.firm()) && age > p.spacing*took, age > 2*furthestProbes*took,
		e.queue > coping && probeDepth*e.working > suspiciousRise*float64(p.depth+1) && ratio > 1+e.slack()/2:
		return e.base.enough()
	}
	return 0
}

// followCohort moves a probe on, and counts the cohort once it has ended.
func (e *estimator) followCohort(now seconds) {
	if p := &e.probe; p.phase == probeFilling && e.base.seats == 0 && float64(e.base.running) <= e.base.ended.count/2 {
		p.phase, p.took = probeEnding, now-p.began
		e.setLimit(false)
	}
	if e.base.complete() {
		e.closeCohort(now)
	}
}

// closeCohort counts the members that have ended, and begins the next cohort.
func (e *estimator) closeCohort(now seconds) {
	p, was, measured := &e.probe, e.base.mean, e.base.ended
	doubt, trust := 1.0, 1.0
	if p.phase != notProbing {
		if doubt = p.doubt; p.shallow && measured.sum < was*measured.count {
			trust = 0.3
		}
	}
	changed := e.base.merge(doubt, trust)
	if changed {
		e.curve = curve{}
	}
	e.base.open(max(min(e.base.enough()/3, e.base.known.count), e.working/2))
	p.measuredAt = now
	if p.phase == notProbing {
		return
	}
	p.phase, e.window, e.latencies, e.full = notProbing, load{}, moments{}, 0
	if p.spacing = min(2*max(p.spacing, closestProbes), furthestProbes); changed || !e.base.firm() {
		p.spacing = closestProbes
	}
	if e.base.mean > saturatedRatio*was {
		// It was service time that rose, so the cut was a mistake, and capacity has to be found again.
		e.saturated, e.recent, e.latency, e.working = false, load{}, e.base.mean, float64(p.depth)
	} else if measured.count > 0 {
		e.working = max(e.measureWorking(), float64(p.depth)*min(1, e.base.mean/measured.mean()))
	}
	p.found = e.working
	e.setLimit(true)
}
