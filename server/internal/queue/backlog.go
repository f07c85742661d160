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
	// shortestHorizon is the least time over which arrival rates are averaged.
	shortestHorizon = 0.2
	// growthPeriod is the least time between looks at a deep queue. One that is longer at three looks is no burst.
	growthPeriod = 0.1
	// growthMemory spans the lulls in a slight overload.
	growthMemory = 3.0
	// Arrivals under the first of these multiples of capacity clearly fit it, and over the second clearly do not.
	fits, clearExcess = 0.85, 1.5
)

// Pace is how the server is working through the requests that it has admitted.
type Pace struct {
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

// backlog decides how many may wait, for how long and in what order.
//
// A server that keeps up is patient, so a burst is served and not refused. Once a backlog outlasts that patience the
// server is shedding: the queue shrinks to what keeps the slots busy, and the rest are refused at once.
type backlog struct {
	maxWait  seconds // fixed patience, or 0
	shedding bool

	// Counts over the last horizon, which fade together.
	horizon, elapsed  seconds
	arrivals          [classes]float64
	superseded, timed float64 // waiters that left well before the oldest did, and those that did not

	shedAt seconds // when a request was last refused for overload

	spare           float64 // extra places, for arrivals that come in clumps
	idled           seconds // since sizedAt
	gap, longestGap seconds // of idleness
	sizedAt         seconds

	longest             int // that the queue has been since it became deep
	shallowAt, grewAt   seconds
	growths, lastLength int // of watchGrowth's looks
	lastLook            seconds

	// The policy.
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
func (b *backlog) review(now, elapsed seconds, waiting int, p Pace) {
	rate := p.Rate
	b.horizon = min(max(shortestHorizon, 30*p.Burstiness/rate), mostPatience)
	b.elapsed += elapsed
	b.deep = int(chanceBacklog*p.Burstiness) + p.Limit/2
	b.setPatience(p, waiting)
	b.shedding = b.shedding && now-b.shedAt < 3*b.horizon
	b.watchGrowth(now, waiting, p)
	b.watchLength(now, waiting, p)
	b.sizeSpare(now, elapsed, p)

	var arrivals float64
	for c := classes - 1; c >= 0; c-- {
		arrivals += b.arrivals[c]
		b.excess[c] = arrivals / max(b.elapsed, shortestHorizon/20) / rate
		b.places[c], b.waits[c] = math.MaxInt, b.patience
		if b.shedding {
			// The chance that a queue of k runs dry falls as excess to the power of -2k/burstiness.
			places := min(float64(b.deep), p.Burstiness/math.Log(max(1.01, b.excess[c]))) + b.spare
			if standing(c%standings) == withinShare {
				// Its client has more requests coming, so it needs its rank but no long wait.
				places = min(places, float64(b.deep)/4+b.spare)
			}
			places = max(places, float64(p.Round))
			b.places[c] = int(math.Ceil(places))
			b.waits[c] = min(b.patience, b.long, 2*(places+1)/rate)
		}
	}
	b.impatient = b.superseded > max(2*b.timed, 0.03*arrivals)

	keep := math.Exp(-elapsed / b.horizon)
	b.elapsed, b.superseded, b.timed = b.elapsed*keep, b.superseded*keep, b.timed*keep
	for c := range b.arrivals {
		b.arrivals[c] *= keep
	}
}

func (b *backlog) setPatience(p Pace, waiting int) {
	b.long = min(max(leastPatience, patientLatencies*p.Latency, 2*float64(b.deep)/p.Rate), mostPatience)
	switch b.patience = b.long; {
	case b.maxWait > 0:
		b.patience, b.long = b.maxWait, min(b.long, b.maxWait)
	case p.Trial:
		b.patience = math.Inf(1) // The trial has its own bound.
	case p.Learned && !b.shedding && (waiting <= b.deep || float64(waiting) < clearing*float64(b.longest)):
		b.patience = clearingPatience
	case p.Learned:
		b.patience = max(SurgePatience, b.long)
	}
}

// watchLength decides whether a deep queue is growing. It is, after each new record, for as long again as it has been
// deep, up to growthMemory. A fixed set of callers who each wait for an answer makes a deep queue in one step.
func (b *backlog) watchLength(now seconds, waiting int, p Pace) {
	if waiting <= b.deep {
		b.longest, b.shallowAt, b.grewAt = b.deep, now, now
	} else if waiting > b.longest+max(p.Limit/2, b.longest/10) {
		b.longest, b.grewAt = waiting, now
	}
	b.growing = !p.Trial && now-b.grewAt < min(b.grewAt-b.shallowAt, b.patience, growthMemory)
}

// watchGrowth begins shedding when a deep queue has gone on growing in front of a server that can take no more.
func (b *backlog) watchGrowth(now seconds, waiting int, p Pace) {
	if waiting <= b.deep || !p.Settled || b.impatient {
		b.growths, b.lastLength, b.lastLook = 0, b.deep, now
	} else if now-b.lastLook >= max(growthPeriod, 2*p.Latency) && waiting > b.lastLength+b.deep/4 {
		b.lastLength, b.lastLook = waiting, now
		if b.growths++; b.growths > 2 && waiting > 2*b.deep && b.excess[0] > 1 && (!p.Learned || float64(waiting) > b.patience*p.Rate) {
			b.shedding, b.shedAt = true, now
		}
	}
}

// sizeSpare lengthens the queue while slots stand idle though requests are being refused, and shortens it otherwise.
func (b *backlog) sizeSpare(now, elapsed seconds, p Pace) {
	if !b.shedding {
		b.spare, b.idled, b.gap, b.longestGap, b.sizedAt = b.spare*math.Exp(-elapsed/mostPatience), 0, 0, 0, now
		return
	}
	if p.Idle {
		b.idled, b.gap = b.idled+elapsed, b.gap+elapsed
		b.longestGap = max(b.longestGap, b.gap)
	} else {
		b.gap = 0
	}
	if period := now - b.sizedAt; period >= 2*b.horizon {
		if b.idled > 0.08*period && b.shedAt > b.sizedAt {
			b.spare = min(b.spare+max(1, b.longestGap*p.Rate), b.long*p.Rate)
		} else if b.idled < 0.03*period {
			b.spare *= 0.9
		}
		b.idled, b.longestGap, b.sizedAt = 0, 0, now
	}
}

// newestFirst reports whether class c, with the given number waiting, is served from its newest. A deep queue that
// is still growing would make everyone late; this way most are on time, and the rest are served if it was a burst.
func (b *backlog) newestFirst(c Class, waiting int) bool {
	return !b.shedding && !b.impatient && waiting > b.deep && (b.growing && b.excess[c] > fits || b.excess[c] > clearExcess || b.timingOut())
}

// timingOut reports whether callers keep giving up at the head of the queue.
func (b *backlog) timingOut() bool {
	const few = 4
	return b.timed > few+few*b.superseded
}
