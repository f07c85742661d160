package capacity

import "slices"

const (
	// stairRise is the least ratio of concurrency between a stair and the next one added.
	stairRise = 1.25
	// mostStairs is more than it takes to climb from one request to ten thousand.
	mostStairs = 48
	// mostSpares is how many used cohorts are kept, so that a steady route allocates nothing.
	mostSpares = 8
)

// Watch follows a route that is not held back. It keeps a staircase of cohorts, each admitted at a higher concurrency
// than the one before, in which Suspect looks for a queue. The zero Watch is ready.
type Watch struct {
	inFlight, ends int

	filling, newest *cohort
	stairs          []*cohort
	spares          []*cohort

	deserted       *cohort // the latest of which half went unserved
	served         served
	lookedAt       seconds
	lastLimit      Capacity
	triedAt, usual seconds // as of the last evidence
}

// served is the latest admission that has been served.
type served struct{ start, latency seconds }

// Seat is a request's place in a Watch.
type Seat struct {
	cohort *cohort
	// Concurrency is how many of the route's requests were in flight with it at first, itself included.
	Concurrency int
}

// InFlight is how many requests have begun and are neither paused nor ended.
func (w *Watch) InFlight() int { return w.inFlight }

// Begin notes an admission. One that was held back says nothing of what the route does when free, and is only counted.
func (w *Watch) Begin(now seconds, heldBack bool) Seat {
	w.inFlight++
	if heldBack {
		return Seat{Concurrency: w.inFlight}
	}
	if w.filling == nil {
		w.filling = w.open(now)
	}
	c := w.filling
	c.users++
	c.joined++
	c.concurrency += float64(w.inFlight)
	if c.joined == c.size {
		c.concurrency /= float64(c.size)
		c.youngest = now
		w.climb(c)
	}
	return Seat{c, w.inFlight}
}

// Pause notes that a request is waiting for something other than the server.
func (w *Watch) Pause(seat Seat) {
	w.inFlight--
	if seat.cohort != nil {
		seat.cohort.paused++
	}
}

// Resume undoes Pause. start is the request's, moved on by the length of its pauses.
func (w *Watch) Resume(seat Seat, start seconds) {
	w.inFlight++
	if c := seat.cohort; c != nil {
		c.paused--
		c.youngest = max(c.youngest, start)
	}
}

// End notes the end of a request that is not paused.
func (w *Watch) End(now seconds, seat Seat, o Outcome) {
	w.inFlight--
	w.ends++
	if start := now - o.Latency; o.Served && start >= w.served.start {
		w.served = served{start, o.Latency}
	}
	c := seat.cohort
	if c == nil {
		return
	}
	c.end(o)
	if c.ended == c.lowerRank()+1 || c.ended == c.size {
		for _, stair := range w.stairs {
			if stair.openedAt < c.openedAt {
				stair.laterLow = min(stair.laterLow, c.low())
			}
		}
	}
	if !o.Served && c.unserved == c.size/2 && c.joined == c.size {
		w.point(&w.deserted, c)
	}
	w.release(c)
}

// Reset makes a Watch with nothing in flight ready for another route.
func (w *Watch) Reset() {
	w.Forget()
	*w = Watch{stairs: w.stairs, spares: w.spares}
}

// Forget drops the cohorts, whose evidence has been used.
func (w *Watch) Forget() {
	for _, stair := range w.stairs {
		w.release(stair)
	}
	w.stairs = w.stairs[:0]
	w.point(&w.filling, nil)
	w.point(&w.newest, nil)
	w.point(&w.deserted, nil)
}

// climb takes a cohort that has just filled. It replaces the stairs at or above its concurrency, so the staircase
// starts from the route's most recent calm.
func (w *Watch) climb(c *cohort) {
	w.point(&w.newest, c)
	w.point(&w.filling, nil)
	top := len(w.stairs)
	for top > 0 && w.stairs[top-1].concurrency >= c.concurrency {
		top--
		w.release(w.stairs[top])
	}
	if top == len(w.stairs) && top > 0 && c.concurrency < stairRise*w.stairs[top-1].concurrency {
		return
	}
	if w.stairs = w.stairs[:top]; top == mostStairs {
		w.release(w.stairs[0])
		w.stairs = slices.Delete(w.stairs, 0, 1)
	}
	c.users++
	w.stairs = append(w.stairs, c)
}

func (w *Watch) open(now seconds) (c *cohort) {
	if last := len(w.spares) - 1; last >= 0 {
		c, w.spares = w.spares[last], w.spares[:last]
	} else {
		c = new(cohort)
	}
	*c = cohort{openedAt: now, endsBefore: w.ends, laterLow: never, size: min(max(w.inFlight/4, smallestCohort), largestCohort), users: 1}
	return c
}

// point makes a reference of the Watch's refer to c, which may be nil.
func (w *Watch) point(reference **cohort, c *cohort) {
	if c != nil {
		c.users++
	}
	if *reference != nil {
		w.release(*reference)
	}
	*reference = c
}

func (w *Watch) release(c *cohort) {
	if c.users--; c.users == 0 && len(w.spares) < mostSpares {
		w.spares = append(w.spares, c)
	}
}
