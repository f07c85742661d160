// Package queue holds the requests that wait for one limit. It decides how many may wait, for how long and in what
// order, and shares a short supply fairly among clients. It has no clock or lock. Times are in seconds.
package queue

import "math/rand/v2"

type seconds = float64

// Cause says why a request is not served. The zero Cause lets it wait.
type Cause uint8

// The causes.
const (
	Overloaded Cause = iota + 1 // there is no room for it
	TooLate                     // it could not finish in time
	Abandoned                   // its caller has gone
)

// Queue is the waiters in front of one limit.
type Queue[T any] struct {
	// drop is told of each waiter that the queue has removed unserved.
	drop func(now seconds, request T, why Cause)

	lists    [classes]list[T]
	length   int
	service  Service
	policy   policy
	fairness fairness
}

// New returns a Queue, to be reviewed before it is used. A maxWait of zero sets the patience by the Service.
func New[T any](maxWait seconds, drop func(now seconds, request T, why Cause)) Queue[T] {
	return Queue[T]{drop: drop, policy: policy{maxWait: maxWait}}
}

// Shedding reports whether an excess has lasted, so that it is refused at once.
func (q *Queue[T]) Shedding() bool { return q.policy.shedding }

// Wanted reports whether a free slot would be used: somebody waits, or has just been refused.
func (q *Queue[T]) Wanted(now seconds) bool {
	return q.length > 0 || q.policy.shedding && now-q.policy.shedAt < q.policy.horizon
}

// Stuck reports whether somebody has been waiting for a long time.
func (q *Queue[T]) Stuck(now seconds) bool {
	return q.length > 0 && now-q.lists[q.lowest()].oldest.Since > q.policy.long/2
}

// Classify counts an arrival and puts it in its class. client is a hash of its key, or zero if it has none.
// cost is what it takes of its client's share, where the mean request takes 1.
func (q *Queue[T]) Classify(priority int, client uint64, cost float64) Class {
	u := underShare
	if client != 0 {
		// Shares take a moment to shrink when a crowd arrives, so the length of the queue that they make is bounded too.
		longest := q.policy.deep
		if u = q.fairness.count(client, cost); u == withinShare {
			longest /= 4
		}
		if u != beyondShare && !q.service.Trial && q.lists[classOf(priority, u)].length >= longest {
			q.fairness.overrun(u)
			u = beyondShare
		}
	}
	c := classOf(priority, u)
	q.policy.arrivals[c]++
	return c
}

// Among reports whether an arrival is among the given share of all arrivals that rank highest.
func (q *Queue[T]) Among(c Class, share float64) bool {
	var all, above float64
	for other, count := range q.policy.arrivals {
		if all += count; Class(other) > c {
			above += count
		}
	}
	return above+rand.Float64()*q.policy.arrivals[c] < share*all
}

// Screen decides whether a request that found no slot may wait. slack is the time that it could wait and still
// finish, and full says that the bound on waiters has been reached.
func (q *Queue[T]) Screen(now seconds, c Class, slack seconds, full bool) Cause {
	p, ahead := &q.policy, q.ahead(c)
	switch {
	case slack <= 0:
		return TooLate
	case ahead >= p.places[c], q.service.Stalled && p.shedding && c < classOf(priorities-1, beyondShare):
		p.shedAt = now
		return Overloaded
	case q.service.Measured && !p.newestFirst(c, ahead) && !p.impatient && slack < float64(ahead)/q.service.Rate:
		return TooLate
	case !full:
		return 0
	}
	q.shed(now)
	if q.length > 0 && q.lowest() < c {
		q.dismiss(now, q.lists[q.lowest()].oldest, Overloaded)
		return 0
	}
	return Overloaded
}

// Pop removes the next to be served, dropping those who have left or would be too late. It may find none.
func (q *Queue[T]) Pop(now seconds) *Waiter[T] {
	for q.length > 0 {
		c := q.highest()
		w := q.lists[c].oldest
		if q.policy.newestFirst(c, q.ahead(c)) {
			w = q.lists[c].newest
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
		case now-w.Since > q.policy.waits[c]:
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
func (q *Queue[T]) Dismiss(now seconds, w *Waiter[T], why Cause) {
	p, oldest := &q.policy, q.lists[w.Class].oldest
	const wellBefore = 0.8
	if why == Abandoned && now-w.Since < wellBefore*(now-oldest.Since) {
		p.superseded++
	} else if why == Abandoned || w == oldest {
		// A deep queue that has outlasted its callers' own patience need not wait for its own to end.
		if p.timed++; p.newestFirst(w.Class, q.ahead(w.Class)) && now-w.Since > shortestHorizon && p.timingOut() {
			q.shed(now)
		}
	}
	q.dismiss(now, w, why)
}

// Review brings the policy up to date, elapsed seconds after the last time, and drops those who have waited as long
// as their class may.
func (q *Queue[T]) Review(now, elapsed seconds, service Service) {
	q.service = service
	q.policy.review(now, elapsed, q.length, service)
	q.fairness.review(elapsed, q.policy.horizon, service.Rate)
	for c := range q.lists {
		for l := &q.lists[c]; l.length > 0 && now-l.oldest.Since > q.policy.waits[c]; {
			q.shed(now)
			q.dismiss(now, l.oldest, Overloaded)
		}
	}
}

func (q *Queue[T]) shed(now seconds) { q.policy.shedding, q.policy.shedAt = !q.service.Trial, now }

func (q *Queue[T]) dismiss(now seconds, w *Waiter[T], why Cause) {
	q.remove(w)
	q.drop(now, w.Request, why)
}
