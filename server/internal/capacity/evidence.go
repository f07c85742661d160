package capacity

const (
	// Fewer requests than leastInFlight, or a shorter wait than leastDelay, are no concern.
	leastInFlight = 16
	leastDelay    = 0.01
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
	inFlight int     // in flight
	backlog  *cohort // the last admitted
}

// Remember lets the route's next overload be met sooner. The zero Capacity forgets.
func (d *Detector) Remember(found Capacity) { d.lastLimit = found }

// Suspect returns the evidence of a growing queue, or nil. High latency alone is none, since a route may simply be
// slow. Call it after Begin.
func (d *Detector) Suspect(now seconds) *Evidence {
	if d.inFlight < leastInFlight || now-d.lookedAt < lookInterval {
		return nil
	}
	d.lookedAt = now
	for i, calm := range d.history {
		if calm.unserved >= calm.size/2 {
			continue // Its latencies are its callers' patience.
		}
		if known := d.lastLimit; known.limit > 0 && now-known.foundAt < memorySpan && float64(d.inFlight) > 2*known.limit+leastInFlight {
			return d.evidence(calm, Evidence{Reason: PastCapacity, rate: known.rate, usual: known.latency, since: now})
		}
		crept := float64(d.inFlight) > 2*calm.concurrency+longQueue && now-calm.openedAt < creepTime
		if crept || d.grown(calm, beyondChance) {
			if e := d.twoSteps(now, calm, d.history[i+1:]); e != nil {
				return e
			}
		}
		if d.timedOutSince(now, calm) {
			return d.evidenceFrom(now, CallersLeave, calm, d.timedOut)
		}
	}
	return nil
}

// SlowedWith returns weaker evidence, or nil: growth and one step of latency, since the routes in p were last calm. It
// is enough while those are on trial, since this one may be filling the same queue. If their trial is about to fail,
// growth alone is.
func (d *Detector) SlowedWith(now seconds, p *Pool) *Evidence {
	if d.inFlight < leastInFlight/2 {
		return nil
	}
	for i, calm := range d.history {
		if !d.grown(calm, beyondChanceTogether) || calm.low() == never {
			continue
		}
		for _, c := range d.history[i+1:] {
			if p.state == Free || c.lasting(now) > max(calm.slower(), leap*calm.low()) {
				if c.youngest < p.trial.calmAt {
					break
				}
				return d.evidenceFrom(now, SlowedWith, calm, c)
			}
		}
	}
	return nil
}

// Spared reports whether the route was served, while the queue in e stood, too quickly to have waited in it.
func (d *Detector) Spared(e *Evidence) bool {
	return d.served.start > e.since && d.served.latency < e.delay/2
}

// grown reports whether the requests in flight have doubled since a cohort, and by more than chance.
func (d *Detector) grown(since *cohort, deviations float64) bool {
	growth := float64(d.inFlight) - since.concurrency
	return growth >= since.concurrency && growth*growth >= deviations*deviations*(growth+float64(d.ends-since.endsBefore))
}

// twoSteps looks for two later cohorts, each slower than the one before. A new mix of requests, or a dependency that
// has slowed, makes only one such step.
func (d *Detector) twoSteps(now seconds, calm *cohort, above []*cohort) *Evidence {
	for i, middle := range above {
		if middle.lasting(now) <= calm.slower() {
			continue
		}
		for j, top := range above[i+1:] {
			second, later := top.lasting(now), above[i+j+2:]
			// Where waiters are served in no order, cohorts overlap. A leap may be luck, so it takes two.
			stepped := second > middle.slower() || len(later) > 0 && min(second, later[0].lasting(now)) > leap*middle.low()
			// A burst is all there at once, and is best left to drain. What comes after it can add one cohort to the history, not two.
			wentOn := len(later) > 1 && later[len(later)-2].openedAt-top.youngest > middle.low()/2
			rate := d.rateSince(now, top)
			flat := rate*calm.usual() > fewestWorkers && rate*middle.low() < mostFlat*middle.concurrency
			if stepped && wentOn && flat && second > calm.low()+leastDelay && !d.stillQuick(now, calm, above[i+j+1:]) {
				e := d.evidenceFrom(now, QueueGrows, calm, top)
				e.rate = d.rateSince(now, middle)
				return e
			}
		}
	}
	return nil
}

// stillQuick reports whether a fair share of the latest requests are as quick as the calm ones were. A queue leaves
// none so, or a few by luck; slow requests that have joined a route leave them all. Far quicker ones are of another
// kind, such as cache hits, and say nothing.
func (d *Detector) stillQuick(now seconds, calm *cohort, latest []*cohort) bool {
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
	if d.newest != latest[len(latest)-1] {
		count(d.newest)
	}
	return float64(quick) > luckyShare*float64(all)
}

// timedOutSince reports whether callers now give up after longer than requests used to take, and none is served as
// quickly as before. Their timeouts cap latency, so the second step may never come.
func (d *Detector) timedOutSince(now seconds, calm *cohort) bool {
	c, slower := d.timedOut, min(calm.slower(), 2*calm.low())
	return c != nil && c.openedAt > calm.openedAt && float64(d.inFlight) >= 2*calm.concurrency &&
		c.atLeast(now, 0) > max(slower, calm.low()+leastDelay) && (d.served.start < c.openedAt || d.served.latency > slower)
}

func (d *Detector) rateSince(now seconds, c *cohort) float64 {
	return float64(d.ends-c.endsBefore) / max(shortestLatency, now-c.openedAt)
}

func (d *Detector) evidenceFrom(now seconds, reason Reason, calm, slowed *cohort) *Evidence {
	return d.evidence(calm, Evidence{
		Reason: reason, rate: d.rateSince(now, slowed), usual: calm.usual(), since: slowed.openedAt, delay: max(0, slowed.lasting(now)-calm.low()),
	})
}

func (d *Detector) evidence(calm *cohort, e Evidence) *Evidence {
	e.calmAt, e.unserved = calm.openedAt, float64(calm.unserved)/float64(calm.size)
	e.inFlight, e.backlog, e.rate = d.inFlight, d.newest, max(e.rate, slowestRate)
	// After a trial that failed, the history began again from wherever the queue then stood.
	if e.calmAt < d.triedAt+longestTrial && d.usual > 0 {
		e.usual = min(e.usual, d.usual)
	}
	d.triedAt, d.usual = e.since, e.usual
	e.backlog.users++ // For good: the trial reads it after the Detector has forgotten it.
	return &e
}
