package capacity

import "slices"

const (
	// historyRatio is the least ratio of concurrency between one cohort of the history and the next.
	historyRatio = 1.25
	// longestHistory is more than it takes to climb from one request to ten thousand.
	longestHistory = 48
	// mostSpares is how many used cohorts are kept, so that a steady route allocates nothing.
	mostSpares = 8
)

// Detector follows a route that is not held back. It keeps a history of cohorts, each admitted at a higher
// concurrency than the one before, in which Suspect looks for a queue. The zero Detector is ready.
type Detector struct {
	inFlight, ends int

	filling, newest *cohort
	history         []*cohort
	spares          []*cohort

	timedOut       *cohort // the latest of which half went unserved
	served         served
	lookedAt       seconds
	lastLimit      Capacity
	triedAt, usual seconds // as of the last evidence
}

// served is the latest admission that has been served.
type served struct{ start, latency seconds }

// DetectorMark is a request's place in a Detector.
type DetectorMark struct {
	cohort *cohort
	// Concurrency is how many of the route's requests were in flight with it at first, itself included.
	Concurrency int
}

// InFlight is how many requests have begun and are neither paused nor ended.
func (d *Detector) InFlight() int { return d.inFlight }

// Begin notes an admission. One that was held back says nothing of what the route does when free, and is only counted.
func (d *Detector) Begin(now seconds, heldBack bool) DetectorMark {
	d.inFlight++
	if heldBack {
		return DetectorMark{Concurrency: d.inFlight}
	}
	if d.filling == nil {
		d.filling = d.open(now)
	}
	c := d.filling
	c.users++
	c.joined++
	c.concurrency += float64(d.inFlight)
	if c.joined == c.size {
		c.concurrency /= float64(c.size)
		c.youngest = now
		d.record(c)
	}
	return DetectorMark{c, d.inFlight}
}

// Pause notes that a request is waiting for something other than the server.
func (d *Detector) Pause(mark DetectorMark) {
	d.inFlight--
	if mark.cohort != nil {
		mark.cohort.paused++
	}
}

// Resume undoes Pause. start is the request's, moved on by the length of its pauses.
func (d *Detector) Resume(mark DetectorMark, start seconds) {
	d.inFlight++
	if c := mark.cohort; c != nil {
		c.paused--
		c.youngest = max(c.youngest, start)
	}
}

// End notes the end of a request that is not paused.
func (d *Detector) End(now seconds, mark DetectorMark, o Outcome) {
	d.inFlight--
	d.ends++
	if start := now - o.Latency; o.Served && start >= d.served.start {
		d.served = served{start, o.Latency}
	}
	c := mark.cohort
	if c == nil {
		return
	}
	c.end(o)
	if c.ended == c.lowerRank()+1 || c.ended == c.size {
		for _, earlier := range d.history {
			if earlier.openedAt < c.openedAt {
				earlier.laterLow = min(earlier.laterLow, c.low())
			}
		}
	}
	if !o.Served && c.unserved == c.size/2 && c.joined == c.size {
		d.point(&d.timedOut, c)
	}
	d.release(c)
}

// Reset makes a Detector with nothing in flight ready for another route.
func (d *Detector) Reset() {
	d.Forget()
	*d = Detector{history: d.history, spares: d.spares}
}

// Forget drops the cohorts, whose evidence has been used.
func (d *Detector) Forget() {
	for _, earlier := range d.history {
		d.release(earlier)
	}
	d.history = d.history[:0]
	d.point(&d.filling, nil)
	d.point(&d.newest, nil)
	d.point(&d.timedOut, nil)
}

// record takes a cohort that has just filled. It replaces those at or above its concurrency, so the history starts from
// the route's most recent calm.
func (d *Detector) record(c *cohort) {
	d.point(&d.newest, c)
	d.point(&d.filling, nil)
	top := len(d.history)
	for top > 0 && d.history[top-1].concurrency >= c.concurrency {
		top--
		d.release(d.history[top])
	}
	if top == len(d.history) && top > 0 && c.concurrency < historyRatio*d.history[top-1].concurrency {
		return
	}
	if d.history = d.history[:top]; top == longestHistory {
		d.release(d.history[0])
		d.history = slices.Delete(d.history, 0, 1)
	}
	c.users++
	d.history = append(d.history, c)
}

func (d *Detector) open(now seconds) (c *cohort) {
	if last := len(d.spares) - 1; last >= 0 {
		c, d.spares = d.spares[last], d.spares[:last]
	} else {
		c = new(cohort)
	}
	*c = cohort{openedAt: now, endsBefore: d.ends, laterLow: never, size: min(max(d.inFlight/4, smallestCohort), largestCohort), users: 1}
	return c
}

// point makes a reference of the Detector's refer to c, which may be nil.
func (d *Detector) point(reference **cohort, c *cohort) {
	if c != nil {
		c.users++
	}
	if *reference != nil {
		d.release(*reference)
	}
	*reference = c
}

func (d *Detector) release(c *cohort) {
	if c.users--; c.users == 0 && len(d.spares) < mostSpares {
		d.spares = append(d.spares, c)
	}
}
