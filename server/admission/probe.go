package admission

import "math"

const (
	// probeDepth is the share of capacity at which the baseline is measured: far enough under it that no queue forms.
	probeDepth = 0.8
	// longestProbe is the most service times that one probe lasts.
	longestProbe = 20
	// The time between probes, as a multiple of the time one takes, grows from the first of these to the second
	// while they agree. At the second they cost under 1% of goodput.
	closestProbes, furthestProbes = 2, 30
	// When capacity seems to have moved by this factor, it may be the service time that moved instead.
	suspiciousMove = 1.3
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
	throughput float64 // when it began, if the server was saturated
	took       seconds
	spacing    float64
	shallow    int     // the last probe's limit, if that did not lower throughput and so may have met a queue
	measuredAt seconds // when any cohort last ended
	verified   float64 // working concurrency as of the last probe
}

// settled reports whether the server is saturated and the limit is known to fit it.
func (e *estimator) settled() bool {
	return e.saturated && e.probe.phase == notProbing && e.working*suspiciousMove >= e.probe.verified
}

// startProbe begins a probe if one is due.
func (e *estimator) startProbe(now seconds, ratio float64, pressed bool, queue strain) bool {
	size := e.probeSize(now, ratio, pressed, queue)
	if size == 0 {
		return false
	}
	p := &e.probe
	p.phase, p.began, p.doubt = probeFilling, now, max(1, ratio)
	p.throughput = e.recent.concurrency / e.recent.latency
	if p.shallow > 0 {
		e.unqueued = max(1, min(e.unqueued, p.shallow*3/4))
	}
	e.limit = min(e.unqueued, e.most)
	e.base.open(max(float64(e.limit)/2, min(size, longestProbe*float64(e.limit))))
	e.slope.pause()
	return true
}

// probeSize is how many requests to measure, or 0 for no probe.
func (e *estimator) probeSize(now seconds, ratio float64, pressed bool, queue strain) float64 {
	p := &e.probe
	// Few samples decide the matter when latency is far above the baseline.
	decisive := min(e.base.enough(), 12*e.base.variation/math.Pow(math.Log(max(1.01, ratio)), 2)+1)
	age, took := now-p.measuredAt, max(p.took, 3*e.base.mean)
	switch {
	case e.base.known.count == 0:
	case !e.saturated:
		// A server with room supplies unqueued requests by itself, unless its service time has risen.
		if age > furthestProbes*took && ratio > saturatedRatio+significant*e.base.noise(e.recent.count) {
			return decisive
		}
	case !pressed:
	case e.working*suspiciousMove < p.verified && (queue > coping || ratio > plainRatio):
		return decisive
	case queue == shedding && age > p.spacing*took, age > 2*furthestProbes*took,
		queue > coping && e.working > p.verified*suspiciousMove && ratio > 1+e.slack()/2:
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
	p, was := &e.probe, e.base.mean
	probed := p.phase != notProbing && e.base.ended.count > 0
	doubt, trust := 1.0, 1.0
	if probed {
		if doubt = p.doubt; p.shallow > 0 {
			trust = 0.3
		}
		p.shallow = 0
		if e.saturated && e.unqueued > 1 && float64(e.unqueued)/e.base.ended.mean() > 0.95*p.throughput {
			p.shallow = e.unqueued
		}
	}
	if e.base.merge(doubt, trust) {
		e.curve = curve{}
	}
	e.base.open(max(e.base.enough()/3, e.working/2))
	p.measuredAt = now
	if p.phase == notProbing {
		return
	}
	p.phase = notProbing
	if p.spacing = min(3*max(p.spacing, closestProbes), furthestProbes); e.base.known.count < e.base.enough() {
		p.spacing = 3 * closestProbes
	}
	e.working = e.measureWorking()
	p.verified = e.working
	if p.shallow > 0 {
		p.spacing = closestProbes
	}
	if e.base.mean > suspiciousMove*was && e.recent.ratio(e.base.mean) < 1+e.slack() {
		// It was service time that rose, so the cut was a mistake.
		e.saturated = false
	}
	e.setLimit(true)
}
