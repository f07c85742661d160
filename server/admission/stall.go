package admission

// shortestStall is the least time without a release that counts as a stall.
const shortestStall = 0.25

// stallTime is how long a request can take before that is more than bad luck.
func (e *estimator) stallTime() seconds {
	return max(shortestStall, 3*max(e.base.mean, e.latency)*(1+e.base.variation))
}

// timedOut is told of a request that was given up after longer than usual. It is no sample. But if most end so, for
// longer than one of them lasts, there will be no samples until the limit is low enough for some to finish.
func (e *estimator) timedOut(now, held seconds, concurrency int) {
	if e.timeouts++; e.timeouts <= 1 {
		e.timingOut = now
	}
	if e.timeouts < firstLimit || now-e.timingOut < held {
		return
	}
	e.limit = max(1, min(e.limit, concurrency)/2)
	e.saturated, e.working, e.recent, e.timeouts = true, float64(e.limit), load{}, 0
	e.probe = probe{measuredAt: now}
	e.base.open(0)
	e.unqueued = 1
}

// stalled is told that callers wait and nothing has ended for far longer than a request takes. The slots may be
// held by long polls, or by work slower than any seen yet, so a few more are let in to find out.
func (e *estimator) stalled(now seconds, inFlight int) {
	if e.fixed {
		return
	}
	if e.probe.phase == probeFilling {
		e.probe.phase, e.base.seats = probeEnding, 0
		e.followCohort(now)
	}
	step := firstLimit
	if e.saturated {
		step = 1
	}
	e.limit = min(max(e.limit, inFlight)+step, e.most)
}

// lapsed is told that slots have stopped counting. If they were added because of a stall they are taken back, or a
// backend that hangs would be sent ever more.
func (e *estimator) lapsed(now seconds, count int, stalled bool) {
	e.closeCohort(now)
	if stalled {
		e.limit = max(min(e.limit, firstLimit), e.limit-count)
	}
}
