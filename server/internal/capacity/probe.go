package capacity

import "math"

const (
	// probeDepth is the share of capacity at which the baseline is measured: far enough under it that no queue forms.
	probeDepth = 0.8
	// roundUp rounds to the nearest slot: on a small backend, one fewer costs much.
	roundUp = 0.5
	// deepestCut is the most that one probe divides the limit by.
	deepestCut = 3

	// A batch is half the limit, and no smaller than the first of these when there is a doubt to settle, or the second
	// when the baseline is being refined.
	smallestBatch, refiningBatch = 12, 32
	// baselineMemory is how many earlier probes count beside the last.
	baselineMemory = 4
	// Between routine probes, the first of these many batches' worth of requests end, growing to the second. At that
	// they cost under 1% of goodput. Rises, which find something only on some backends, grow to the third.
	closestChecks, furthestProbes, furthestRises = 5, 32, 128

	// quicker is the least ratio of latencies that shows a queue to have gone.
	quicker = 1.2
	// fewestToGiveUp is how many members a probe needs before it can be ended for being no quicker.
	fewestToGiveUp = 4
)

// schedule spaces routine checks further apart while they find nothing new. The zero schedule is due.
type schedule struct{ spacing, left float64 }

func (s *schedule) put(off, furthest, target float64) {
	s.spacing = min(max(off*s.spacing, closestChecks), furthest)
	s.left = s.spacing * max(refiningBatch, target)
}

// startProbe lowers the limit for one batch. Nothing else can tell a queue from slower service.
func (p *Pool) startProbe(depth float64, least int) {
	p.baseline = p.known(p.reviewedAt)
	p.phase, p.limit = probing, max(1, int(depth+roundUp))
	p.open(&p.probe, least)
}

// noQuicker reports whether the probe has already shown that the latency before it was no queue.
func (p *Pool) noQuicker(now seconds) bool {
	s, was := p.probe.sofar(now), never
	if p.trial.draining {
		was = p.trial.backlogSlowness()
	} else if p.before.slowness() > 2*p.baseline.slowness() {
		was = p.before.slowness()
	}
	return s.count >= fewestToGiveUp && p.probe.ended.count > 0 && !p.probe.timedOut(p.trial.unserved) && quicker*s.slowness() > was
}

func (p *Pool) endProbe(now seconds) {
	s, first := p.probe.sofar(now), p.trial.draining
	if p.probe.timedOut(p.trial.unserved) {
		// Work that nobody waits for may still be queued behind the handlers.
		p.trial.hung = true
		p.startProbe(float64(max(p.limit/2, p.trial.depth/4)), smallestBatch)
		return
	}
	if p.trial.draining = false; first {
		p.meter = Meter{}
		p.meter.Add(s.typical())
	}
	difference := s.over(p.baseline)
	switch {
	case difference > significant && !first && p.before.over(s) < 1:
		p.slowerService()
	case p.underused(s):
		p.baseline, p.before = sample{}, s
		p.startRise(max(float64(p.limit), probeDepth*p.trial.working*s.slowness()/2))
	case difference > significant && p.limit > 1:
		// It was quicker than before, but may still have met a queue.
		p.before = s
		p.startProbe(float64(p.limit)/2, smallestBatch)
	case p.state == Trial, difference < -sudden:
		p.baseline, p.before = sample{}, s
		p.startRise(float64(p.limit))
	default:
		if p.toProbe.put(3, furthestProbes, p.target); math.Abs(difference) > significant {
			p.baseline = sample{}
			p.toProbe.put(0, furthestProbes, p.target)
		}
		p.phase = steady
		p.startSteady(max(p.concurrencyFor(p.wanted(now), p.before), float64(p.limit)))
	}
}

// slowerService takes the higher latency as the new baseline, and looks for the capacity again.
func (p *Pool) slowerService() {
	p.baseline = p.before.plus(sample{}, smallestBatch)
	p.forgetCorrelations()
	p.startRise(p.before.concurrency())
}
