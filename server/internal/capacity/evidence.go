package capacity

const (
	// Fewer requests than leastCrowd, or a shorter wait than leastDelay, are no concern.
	leastCrowd = 16
	leastDelay = 0.01
	// lookInterval spreads the cost of a look over many requests on a very quick route.
	lookInterval = leastDelay / 10

	// Growth is beyond chance at this many standard deviations of the number of arrivals. Less will do for a route
	// that grows beside one already on trial.
	beyondChance, beyondChanceTogether = 3.3, 2
	// A slight overload grows no faster than chance. But chance seldom takes a queue this far within creepTime.
	longQueue, creepTime = 36, 60.0
	// leap is a ratio of lower quartiles that counts as slower however uneven the latencies are.
	leap = 3
	// A route that finishes mostFlat times as much as when it first slowed is keeping up. One that finishes less than
	// fewestWorkers would at its old latency has stopped, or has other requests now: holding back mends neither.
	mostFlat, fewestWorkers = 3, 0.3

	// luckyShare is the most requests that a queue served in no order lets straight through.
	luckyShare = 0.04
	// slowestRate stands in where nothing has ended.
	slowestRate = 1e-3
	// memorySpan is how long a capacity is remembered: from one day's peak to the next.
	memorySpan = 25 * 3600
)

// Capacity is what a Pool found.
type Capacity struct {
	limit   float64
	rate    float64 // requests a second
	latency seconds // without a queue
	foundAt seconds
}

// Evidence is the case for a trial.
type Evidence struct {
	Reason   Reason
	rate     float64 // requests a second that the route finishes
	usual    seconds // latency before the queue
	calmAt   seconds // when there was none
	since    seconds // when it was plain
	delay    seconds // that it has added, at least
	unserved float64 // the share of requests that failed or were given up before the queue
	crowd    int     // in flight
	backlog  *cohort // the last admitted
}

// Remember lets the route's next overload be met sooner. The zero Capacity forgets.
func (w *Watch) Remember(found Capacity) { w.lastLimit = found }

// Suspect returns the evidence of a growing queue, or nil. Call it after Begin.
func (w *Watch) Suspect(now seconds) *Evidence {
	if w.inFlight < leastCrowd || now-w.lookedAt < lookInterval {
		return nil
	}
	w.lookedAt = now
	for i, calm := range w.stairs {
		if calm.unserved >= calm.size/2 {
			continue // Its latencies are its callers' patience.
		}
		if known := w.lastLimit; known.limit > 0 && now-known.foundAt < memorySpan && float64(w.inFlight) > 2*known.limit+leastCrowd {
			return w.evidence(calm, Evidence{Reason: PastCapacity, rate: known.rate, usual: known.latency, since: now})
		}
		crept := float64(w.inFlight) > 2*calm.concurrency+longQueue && now-calm.openedAt < creepTime
		if crept || w.grown(calm, beyondChance) {
			if e := w.twoSteps(now, calm, w.stairs[i+1:]); e != nil {
				return e
			}
		}
		if w.desertedSince(now, calm) {
			return w.evidenceFrom(now, CallersLeave, calm, w.deserted)
		}
	}
	return nil
}

// SlowedWith returns weaker evidence, or nil: growth and one step of latency, since the routes in p were last calm. It
// is enough while those are on trial, since this one may be filling the same queue. If their trial is about to fail,
// growth alone is.
func (w *Watch) SlowedWith(now seconds, p *Pool) *Evidence {
	if w.inFlight < leastCrowd/2 {
		return nil
	}
	for i, calm := range w.stairs {
		if !w.grown(calm, beyondChanceTogether) || calm.low() == never {
			continue
		}
		for _, c := range w.stairs[i+1:] {
			if p.state == Free || c.lasting(now) > max(calm.slower(), leap*calm.low()) {
				if c.youngest < p.trial.calmAt {
					break
				}
				return w.evidenceFrom(now, SlowedWith, calm, c)
			}
		}
	}
	return nil
}

// Spared reports whether the route was served, while the queue in e stood, too quickly to have waited in it.
func (w *Watch) Spared(e *Evidence) bool {
	return w.served.start > e.since && w.served.latency < e.delay/2
}

// grown reports whether the requests in flight have doubled since a cohort, and by more than chance.
func (w *Watch) grown(since *cohort, deviations float64) bool {
	growth := float64(w.inFlight) - since.concurrency
	return growth >= since.concurrency && growth*growth >= deviations*deviations*(growth+float64(w.ends-since.endsBefore))
}

// twoSteps looks for two later cohorts, each slower than the one before. A new mix of requests, or a dependency that
// has slowed, makes only one such step.
func (w *Watch) twoSteps(now seconds, calm *cohort, above []*cohort) *Evidence {
	for i, middle := range above {
		if middle.lasting(now) <= calm.slower() {
			continue
		}
		for j, top := range above[i+1:] {
			second, later := top.lasting(now), above[i+j+2:]
			// Where waiters are served in no order, cohorts overlap. A leap may be luck, so it takes two.
			stepped := second > middle.slower() || len(later) > 0 && min(second, later[0].lasting(now)) > leap*middle.low()
			// A burst is all there at once, and is best left to drain. What comes after it can add one stair, not two.
			wentOn := len(later) > 1 && later[len(later)-2].openedAt-top.youngest > middle.low()/2
			rate := w.rateSince(now, top)
			flat := rate*calm.usual() > fewestWorkers && rate*middle.low() < mostFlat*middle.concurrency
			if stepped && wentOn && flat && second > calm.low()+leastDelay && !w.stillQuick(now, calm, above[i+j+1:]) {
				e := w.evidenceFrom(now, QueueGrows, calm, top)
				e.rate = w.rateSince(now, middle)
				return e
			}
		}
	}
	return nil
}

// stillQuick reports whether a fair share of the latest requests are as quick as the calm ones were. A queue leaves
// none so, or a few by luck; slow requests that have joined a route leave them all. Far quicker ones are of another
// kind, such as cache hits, and say nothing.
func (w *Watch) stillQuick(now seconds, calm *cohort, latest []*cohort) bool {
	var quick, all int
	count := func(c *cohort) {
		if now-c.youngest > calm.slower() {
			all += c.size
		}
		for _, latency := range c.latencies[:c.ended] {
			if l := seconds(latency); l > calm.low()/leap && l <= calm.slower() {
				quick++
			}
		}
	}
	for _, c := range latest {
		count(c)
	}
	if w.newest != latest[len(latest)-1] {
		count(w.newest)
	}
	return float64(quick) > luckyShare*float64(all)
}

// desertedSince reports whether callers now give up after longer than requests used to take, and none is served as
// quickly as before. Their timeouts cap latency, so the second step may never come.
func (w *Watch) desertedSince(now seconds, calm *cohort) bool {
	c, slower := w.deserted, min(calm.slower(), 2*calm.low())
	return c != nil && c.openedAt > calm.openedAt && float64(w.inFlight) >= 2*calm.concurrency &&
		c.atLeast(now, 0) > max(slower, calm.low()+leastDelay) && (w.served.start < c.openedAt || w.served.latency > slower)
}

func (w *Watch) rateSince(now seconds, c *cohort) float64 {
	return float64(w.ends-c.endsBefore) / max(shortestLatency, now-c.openedAt)
}

func (w *Watch) evidenceFrom(now seconds, reason Reason, calm, slowed *cohort) *Evidence {
	return w.evidence(calm, Evidence{
		Reason: reason, rate: w.rateSince(now, slowed), usual: calm.usual(), since: slowed.openedAt, delay: max(0, slowed.lasting(now)-calm.low()),
	})
}

func (w *Watch) evidence(calm *cohort, e Evidence) *Evidence {
	e.calmAt, e.unserved = calm.openedAt, float64(calm.unserved)/float64(calm.size)
	e.crowd, e.backlog, e.rate = w.inFlight, w.newest, max(e.rate, slowestRate)
	// After a trial that failed, the staircase began again from wherever the queue then stood.
	if e.calmAt < w.triedAt+longestTrial && w.usual > 0 {
		e.usual = min(e.usual, w.usual)
	}
	w.triedAt, w.usual = e.since, e.usual
	e.backlog.users++ // For good: the trial reads it after the Watch has forgotten it.
	return &e
}
