package queue

import "math"

const (
	// How long a request may wait for a limit that is not shedding: this many latencies, between these times.
	patientLatencies, leastPatience, mostPatience = 10, 1.0, 10.0
	// SurgePatience is the least for a learned limit. The app did not ask for that one, so a surge that an unprotected
	// server would have worked off in a few seconds is served.
	SurgePatience = 5.0
	// Once a backlog is under this share of its peak it is clearing, and those in it may wait clearingPatience.
	clearing, clearingPatience = 0.9, 30.0
	// chanceBacklog is the queue, for each unit of burstiness, that a server at 80% load passes under once in a
	// hundred requests.
	chanceBacklog = 12
	// Arrival rates are averaged over a horizon: the time to finish this many requests for each unit of burstiness, and
	// at least shortestHorizon. Shedding ends after calmHorizons without a refusal.
	horizonRequests, shortestHorizon, calmHorizons = 30, 0.2, 3
	// Callers are impatient once over this share of arrivals leave from the middle of the queue.
	impatientShare = 0.03
	// A shedding queue is lengthened if slots idle for over the first share of the time, and shortened under the second.
	tooIdle, hardlyIdle = 0.08, 0.03
	// growthPeriod is the least time between looks at a deep queue. One that is longer at three looks is no burst.
	growthPeriod = 0.1
	// growthMemory spans the lulls in a slight overload.
	growthMemory = 3.0
	// Arrivals under the first of these multiples of capacity clearly fit it, and over the second clearly do not.
	fits, clearExcess = 0.85, 1.5
)

// Service is how the server is working through the requests that it has admitted.
type Service struct {
	Limit      int
	Round      int     // how many are admitted at a time, where that is not one
	Rate       float64 // requests a second that it finishes when it is full
	Latency    seconds // without a queue
	Burstiness float64 // 1 + the squared variation of latency

	Measured bool // Rate is more than a guess
	Learned  bool // the limit was found, not given
	Trial    bool // and is not yet known to help
	Settled  bool // the limit is all that the server can take
	Idle     bool // under half of it is in use
	Stalled  bool // nothing has ended for far longer than a request takes
}

// policy decides how many may wait, for how long and in what order.
//
// A server that keeps up is patient, so a burst is served and not refused. Once a backlog outlasts that patience the
// server is shedding: the queue shrinks to what keeps the slots busy, and the rest are refused at once. Classes whose
// own demand fits keep a long queue.
type policy struct {
	maxWait  seconds // fixed patience, or 0
	shedding bool

	// Counts over the last horizon, which fade together.
	horizon, elapsed  seconds
	arrivals          [classes]float64
	superseded, timed float64 // waiters that left well before the oldest did, and those that did not

	shedAt seconds // when a request was last refused for overload

	extra           float64 // extra places, for arrivals that come in clumps
	idled           seconds // since sizedAt
	gap, longestGap seconds // of idleness
	sizedAt         seconds

	longest             int // that the queue has been since it became deep
	shallowAt, grewAt   seconds
	growths, lastLength int // of trackGrowth's looks
	lastLook            seconds

	// What review has decided.
	patience  seconds
	long      seconds          // a wait that a person would notice, on this route
	deep      int              // the longest queue that chance explains
	growing   bool             // the queue is deep, and has lately been longer than ever
	impatient bool             // callers keep leaving from the middle, so that waiting saves work
	excess    [classes]float64 // arrivals of this class and above, over what the server can finish
	places    [classes]int     // most waiters of this class and above
	waits     [classes]seconds
}

// review recomputes the policy, elapsed seconds after the last time.
func (p *policy) review(now, elapsed seconds, waiting int, s Service) {
	rate := s.Rate
	p.horizon = min(max(shortestHorizon, horizonRequests*s.Burstiness/rate), mostPatience)
	p.elapsed += elapsed
	p.deep = int(chanceBacklog*s.Burstiness) + s.Limit/2
	p.setPatience(s, waiting)
	p.shedding = p.shedding && now-p.shedAt < calmHorizons*p.horizon
	p.trackGrowth(now, waiting, s)
	p.trackLength(now, waiting, s)
	p.sizeExtra(now, elapsed, s)

	var arrivals float64
	for c := classes - 1; c >= 0; c-- {
		arrivals += p.arrivals[c]
		p.excess[c] = arrivals / max(p.elapsed, shortestHorizon/20) / rate
		p.places[c], p.waits[c] = math.MaxInt, p.patience
		if p.shedding {
			// The chance that a queue of k runs dry falls as excess to the power of -2k/burstiness.
			places := min(float64(p.deep), s.Burstiness/math.Log(max(1.01, p.excess[c]))) + p.extra
			if usage(c%usages) == withinShare {
				// Its client has more requests coming, so it needs its rank but no long wait.
				places = min(places, float64(p.deep)/4+p.extra)
			}
			places = max(places, float64(s.Round))
			p.places[c] = int(math.Ceil(places))
			p.waits[c] = min(p.patience, p.long, 2*(places+1)/rate)
		}
	}
	p.impatient = p.superseded > max(2*p.timed, impatientShare*arrivals)

	keep := math.Exp(-elapsed / p.horizon)
	p.elapsed, p.superseded, p.timed = p.elapsed*keep, p.superseded*keep, p.timed*keep
	for c := range p.arrivals {
		p.arrivals[c] *= keep
	}
}

func (p *policy) setPatience(s Service, waiting int) {
	p.long = min(max(leastPatience, patientLatencies*s.Latency, 2*float64(p.deep)/s.Rate), mostPatience)
	switch p.patience = p.long; {
	case p.maxWait > 0:
		p.patience, p.long = p.maxWait, min(p.long, p.maxWait)
	case s.Trial:
		p.patience = math.Inf(1) // The trial has its own bound.
	case s.Learned && !p.shedding && (waiting <= p.deep || float64(waiting) < clearing*float64(p.longest)):
		p.patience = clearingPatience
	case s.Learned:
		p.patience = max(SurgePatience, p.long)
	}
}

// trackLength decides whether a deep queue is growing. It is, after each new record, for as long again as it has been
// deep, up to growthMemory. A fixed set of callers who each wait for an answer makes a deep queue in one step.
func (p *policy) trackLength(now seconds, waiting int, s Service) {
	if waiting <= p.deep {
		p.longest, p.shallowAt, p.grewAt = p.deep, now, now
	} else if waiting > p.longest+max(s.Limit/2, p.longest/10) {
		p.longest, p.grewAt = waiting, now
	}
	p.growing = !s.Trial && now-p.grewAt < min(p.grewAt-p.shallowAt, p.patience, growthMemory)
}

// trackGrowth begins shedding when a deep queue has gone on growing in front of a server that can take no more.
func (p *policy) trackGrowth(now seconds, waiting int, s Service) {
	if waiting <= p.deep || !s.Settled || p.impatient {
		p.growths, p.lastLength, p.lastLook = 0, p.deep, now
	} else if now-p.lastLook >= max(growthPeriod, 2*s.Latency) && waiting > p.lastLength+p.deep/4 {
		p.lastLength, p.lastLook = waiting, now
		if p.growths++; p.growths > 2 && waiting > 2*p.deep && p.excess[0] > 1 && (!s.Learned || float64(waiting) > p.patience*s.Rate) {
			p.shedding, p.shedAt = true, now
		}
	}
}

// sizeExtra lengthens the queue while slots stand idle though requests are being refused, and shortens it otherwise.
func (p *policy) sizeExtra(now, elapsed seconds, s Service) {
	if !p.shedding {
		p.extra, p.idled, p.gap, p.longestGap, p.sizedAt = p.extra*math.Exp(-elapsed/mostPatience), 0, 0, 0, now
		return
	}
	if s.Idle {
		p.idled, p.gap = p.idled+elapsed, p.gap+elapsed
		p.longestGap = max(p.longestGap, p.gap)
	} else {
		p.gap = 0
	}
	if period := now - p.sizedAt; period >= 2*p.horizon {
		if p.idled > tooIdle*period && p.shedAt > p.sizedAt {
			p.extra = min(p.extra+max(1, p.longestGap*s.Rate), p.long*s.Rate)
		} else if p.idled < hardlyIdle*period {
			p.extra *= 0.9
		}
		p.idled, p.longestGap, p.sizedAt = 0, 0, now
	}
}

// newestFirst reports whether class c, with the given number waiting, is served from its newest. A deep queue that
// is still growing would make everyone late; this way most are on time, and the rest are served if it was a burst.
// Where callers keep leaving from the middle, as typists do with each key, the oldest stay first: a request that is
// superseded in the queue costs nothing, so waiting does the work of a debounce.
func (p *policy) newestFirst(c Class, waiting int) bool {
	return !p.shedding && !p.impatient && waiting > p.deep && (p.growing && p.excess[c] > fits || p.excess[c] > clearExcess || p.timingOut())
}

// timingOut reports whether callers keep giving up at the head of the queue.
func (p *policy) timingOut() bool {
	const few = 4
	return p.timed > few+few*p.superseded
}
