package admission

import "math"

const (
	// leastPatience is how long a request may wait on a server that is not shedding. Slow servers allow more.
	leastPatience = 1.0
	mostPatience  = 10.0
	// chanceBacklog is the queue, for each unit of burstiness, that a server at 80% load passes under once in a
	// hundred requests.
	chanceBacklog = 12
	// shortestHorizon is the least time over which arrival rates are averaged.
	shortestHorizon = 0.2
	// growthPeriod is the least time between looks at a deep queue. One that is longer at three looks is no burst.
	growthPeriod = 0.1
	// growing is the margin by which arrivals must pass capacity, or the queue its recent length, to count as
	// growth. A fixed set of callers who each wait for an answer makes a deep queue, but a steady one.
	growing = 1.15
)

// pace is how the server is working through its requests.
type pace struct {
	limit      int
	rate       float64 // requests a second that it finishes when it is full
	owed       seconds // extra patience
	atCapacity bool    // the limit is known to be all that the server can take
	idle       bool    // under half of it is in use
	baseline   seconds
	burstiness float64 // 1 + the squared variation of latency; queues grow in proportion to it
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

	usual               float64 // the queue's length, smoothed
	growths, lastLength int     // of watchGrowth's looks
	lastLook            seconds

	// The policy.
	patience  seconds
	deep      int              // the longest queue that chance explains
	impatient bool             // callers keep leaving from the middle, so that waiting saves work
	excess    [classes]float64 // arrivals of this class and above, over what the server can finish
	places    [classes]int     // most waiters of this class and above
	waits     [classes]seconds
}

// review recomputes the policy, elapsed seconds after the last time.
func (b *backlog) review(now, elapsed seconds, waiting int, p pace) {
	rate := p.rate
	b.horizon = min(max(shortestHorizon, 30*p.burstiness/rate), mostPatience)
	b.elapsed += elapsed
	b.deep = int(chanceBacklog*p.burstiness) + p.limit/2
	if b.patience = b.maxWait; b.patience == 0 {
		b.patience = min(max(leastPatience, 10*p.baseline, 2*float64(b.deep)/rate)+p.owed, mostPatience)
	}
	b.shedding = b.shedding && now-b.shedAt < 3*b.horizon
	b.watchGrowth(now, waiting, p)
	b.sizeSpare(now, elapsed, p)

	var arrivals float64
	for c := classes - 1; c >= 0; c-- {
		arrivals += b.arrivals[c]
		b.excess[c] = arrivals / max(b.elapsed, tickInterval) / rate
		b.places[c], b.waits[c] = math.MaxInt, b.patience
		if b.shedding {
			// The chance that a queue of k runs dry falls as excess to the power of -2k/burstiness.
			places := min(float64(b.deep), p.burstiness/math.Log(max(1.01, b.excess[c]))) + b.spare
			if standing(c%standings) == withinShare {
				// Its client has more requests coming, so it needs its rank but no long wait.
				places = min(places, float64(b.deep)/4+b.spare)
			}
			b.places[c] = int(math.Ceil(places))
			b.waits[c] = min(b.patience, 2*(places+1)/rate)
		}
	}
	b.impatient = b.superseded > max(2*b.timed, 0.03*arrivals)

	keep := math.Exp(-elapsed / b.horizon)
	b.usual += (1 - math.Exp(-elapsed/max(b.horizon, 4*p.baseline))) * (float64(waiting) - b.usual)
	b.elapsed, b.superseded, b.timed = b.elapsed*keep, b.superseded*keep, b.timed*keep
	for c := range b.arrivals {
		b.arrivals[c] *= keep
	}
}

// watchGrowth begins shedding when a deep queue has gone on growing in front of a server that can take no more.
func (b *backlog) watchGrowth(now seconds, waiting int, p pace) {
	if waiting <= b.deep || !p.atCapacity || b.impatient {
		b.growths, b.lastLength, b.lastLook = 0, b.deep, now
	} else if now-b.lastLook >= max(growthPeriod, 2*p.baseline) && waiting > b.lastLength+b.deep/4 {
		b.lastLength, b.lastLook = waiting, now
		if b.growths++; b.growths > 2 && waiting > 2*b.deep && b.excess[0] > 1 {
			b.shedding, b.shedAt = true, now
		}
	}
}

// sizeSpare lengthens the queue while slots stand idle though requests are being refused, and shortens it otherwise.
func (b *backlog) sizeSpare(now, elapsed seconds, p pace) {
	if !b.shedding {
		b.spare, b.idled, b.gap, b.longestGap, b.sizedAt = b.spare*math.Exp(-elapsed/mostPatience), 0, 0, 0, now
		return
	}
	if p.idle {
		b.idled, b.gap = b.idled+elapsed, b.gap+elapsed
		b.longestGap = max(b.longestGap, b.gap)
	} else {
		b.gap = 0
	}
	if period := now - b.sizedAt; period >= 2*b.horizon {
		if b.idled > 0.08*period && b.shedAt > b.sizedAt {
			b.spare = min(b.spare+max(1, b.longestGap*p.rate), b.patience*p.rate)
		} else if b.idled < 0.03*period {
			b.spare *= 0.9
		}
		b.idled, b.longestGap, b.sizedAt = 0, 0, now
	}
}

// newestFirst reports whether class c, with the given number waiting, is served from its newest. A deep queue that
// is still growing would make everyone late; this way most are on time, and the rest are served if it was a burst.
func (b *backlog) newestFirst(c class, waiting int) bool {
	return !b.shedding && !b.impatient && waiting > b.deep && (b.excess[c] > growing || float64(waiting) > growing*b.usual)
}
