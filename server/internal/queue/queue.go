// Package queue holds the requests that wait for one limit. It decides how many may wait, for how long and in what
// order, and shares a short supply fairly among clients. It has no clock or lock. Times are in seconds.
package queue

import "math/rand/v2"

type seconds = float64

// Outcome says why a request is not served. The zero Outcome lets it wait.
type Outcome uint8

// The outcomes.
const (
	Overloaded Outcome = iota + 1 // there is no room for it
	TooLate                       // it could not finish in time
	Abandoned                     // its caller has gone
)

// Queue is the waiters in front of one limit.
type Queue[T any] struct {
	// drop is told of each waiter that the queue has removed unserved.
	drop func(now seconds, request T, why Outcome)

	lines    [classes]line[T]
	length   int
	pace     Pace
	backlog  backlog
	fairness fairness
}

// New returns a Queue, to be reviewed before it is used. A maxWait of zero leaves the patience to the pace.
func New[T any](maxWait seconds, drop func(now seconds, request T, why Outcome)) Queue[T] {
	return Queue[T]{drop: drop, backlog: backlog{maxWait: maxWait}}
}

// Shedding reports whether an excess has lasted, so that it is refused at once.
func (q *Queue[T]) Shedding() bool { return q.backlog.shedding }

// Wanted reports whether a free slot would be used: somebody waits, or has just been refused.
func (q *Queue[T]) Wanted(now seconds) bool {
	return q.length > 0 || q.backlog.shedding && now-q.backlog.shedAt < q.backlog.horizon
}

// Stuck reports whether somebody has been waiting for a long time.
func (q *Queue[T]) Stuck(now seconds) bool {
	return q.length > 0 && now-q.lines[q.lowest()].oldest.Since > q.backlog.long/2
}

// Classify counts an arrival and puts it in its class. client is a hash of its key, or zero if it has none.
// cost is what it takes of its client's share, where the mean request takes 1.
func (q *Queue[T]) Classify(priority int, client uint64, cost float64) Class {
	s := underShare
	if client != 0 {
		// Shares take a moment to shrink when a crowd arrives, so the length of the queue that they make is bounded too.
		longest := q.backlog.deep
		if s = q.fairness.judge(client, cost); s == withinShare {
			longest /= 4
		}
		if s != beyondShare && !q.pace.Trial && q.lines[classOf(priority, s)].length >= longest {
			q.fairness.overrun(s)
			s = beyondShare
		}
	}
	c := classOf(priority, s)
	q.backlog.arrivals[c]++
	return c
}

// Among reports whether an arrival is among the given share of all arrivals that rank highest.
func (q *Queue[T]) Among(c Class, share float64) bool {
	var all, above float64
	for other, count := range q.backlog.arrivals {
		if all += count; Class(other) > c {
			above += count
		}
	}
	return above+rand.Float64()*q.backlog.arrivals[c] < share*all
}

// Screen decides whether a request that found no slot may wait. spare is the time that it could wait and still
// finish, and full says that the bound on waiters has been reached.
func (q *Queue[T]) Screen(now seconds, c Class, spare seconds, full bool) Outcome {
	b, ahead := &q.backlog, q.ahead(c)
	switch {
	case spare <= 0:
		return TooLate
	case ahead >= b.places[c], q.pace.Stalled && b.shedding && c < classOf(Priorities-1, beyondShare):
		b.shedAt = now
		return Overloaded
	case q.pace.Measured && !b.newestFirst(c, ahead) && !b.impatient && spare < float64(ahead)/q.pace.Rate:
		return TooLate
	case !full:
		return 0
	}
	q.shed(now)
	if q.length > 0 && q.lowest() < c {
		q.dismiss(now, q.lines[q.lowest()].oldest, Overloaded)
		return 0
	}
	return Overloaded
}

// Pop removes the next to be served, dropping those who have left or would be too late. It may find none.
func (q *Queue[T]) Pop(now seconds) *Waiter[T] {
	for q.length > 0 {
		c := q.highest()
		w := q.lines[c].oldest
		if q.backlog.newestFirst(c, q.ahead(c)) {
			w = q.lines[c].newest
		}
		select {
		case <-w.Left:
			q.Dismiss(now, w, Abandoned)
			continue
		default:
		}
		switch {
		case now > w.Deadline:
			q.Dismiss(now, w, TooLate)
		case now-w.Since > q.backlog.waits[c]:
			q.shed(now)
			q.dismiss(now, w, Overloaded)
		default:
			q.remove(w)
			return w
		}
	}
	return nil
}

// Dismiss drops a waiter whose caller has left, or whose time has run out.
func (q *Queue[T]) Dismiss(now seconds, w *Waiter[T], why Outcome) {
	b, oldest := &q.backlog, q.lines[w.Class].oldest
	const wellBefore = 0.8
	if why == Abandoned && now-w.Since < wellBefore*(now-oldest.Since) {
		b.superseded++
	} else if why == Abandoned || w == oldest {
		// A deep queue that has outlasted its callers' own patience need not wait for its own to end.
		if b.timed++; b.newestFirst(w.Class, q.ahead(w.Class)) && now-w.Since > shortestHorizon && b.timingOut() {
			q.shed(now)
		}
	}
	q.dismiss(now, w, why)
}

// Review brings the policy up to date, elapsed seconds after the last time, and drops those who have waited as long
// as their class may.
func (q *Queue[T]) Review(now, elapsed seconds, pace Pace) {
	q.pace = pace
	q.backlog.review(now, elapsed, q.length, pace)
	q.fairness.review(elapsed, q.backlog.horizon, pace.Rate)
	for c := range q.lines {
		for l := &q.lines[c]; l.length > 0 && now-l.oldest.Since > q.backlog.waits[c]; {
			q.shed(now)
			q.dismiss(now, l.oldest, Overloaded)
		}
	}
}

func (q *Queue[T]) shed(now seconds) { q.backlog.shedding, q.backlog.shedAt = !q.pace.Trial, now }

func (q *Queue[T]) dismiss(now seconds, w *Waiter[T], why Outcome) {
	q.remove(w)
	q.drop(now, w.Request, why)
}
