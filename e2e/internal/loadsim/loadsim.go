// Package loadsim offers Poisson traffic to a limiter in front of a simulated backend. Run it inside a
// testing/synctest bubble, where minutes of traffic take moments and the machine's speed does not matter.
package loadsim

import (
	"container/heap"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// Phase is a stretch of steady conditions.
type Phase struct {
	Length  time.Duration
	Workers int
	Service time.Duration // mean
	Load    float64       // arrivals, as a multiple of this phase's capacity
}

// Capacity is the requests a second that the backend can finish.
func (p Phase) Capacity() float64 { return float64(p.Workers) / p.Service.Seconds() }

// Scenario is one run. The last phase is the one measured, from its first instant.
type Scenario struct {
	Phases []Phase
	Cost   Cost
	// Crowding slows the backend: with twice as many requests as workers, each takes 1+Crowding times as long.
	Crowding float64
	// Deadline is when an answer stops being useful. The limiter is not told.
	Deadline time.Duration
	Seed     uint64
}

// Limiter is the limiter under test.
type Limiter struct {
	// Acquire admits a request and returns its release, or nil to refuse it.
	Acquire func() (release func())
	// Waits says that Acquire may block, so that each request needs a goroutine.
	Waits bool
}

// Run plays the scenario until every request has ended.
func Run(s Scenario, limiter Limiter) Result {
	r := &run{limiter: limiter, began: time.Now(), backend: backend{crowding: s.Crowding}, idle: make(chan request)}
	random := rand.New(rand.NewPCG(s.Seed, 1))
	var from time.Duration
	for i, phase := range s.Phases {
		r.backend.resize(phase.Workers)
		measured := i == len(s.Phases)-1
		if measured {
			r.from = from
		}
		gap := float64(time.Second) / (phase.Load * phase.Capacity())
		for at := from + time.Duration(gap*random.ExpFloat64()); at < from+phase.Length; at += time.Duration(gap * random.ExpFloat64()) {
			r.advance(at)
			r.offer(request{arrived: at, cost: time.Duration(s.Cost(random) * float64(phase.Service)), measured: measured})
		}
		from += phase.Length
		r.advance(from)
	}
	for len(r.endings) > 0 {
		r.advance(r.endings[0].at)
	}
	close(r.idle)
	r.callers.Wait()
	slices.SortFunc(r.answers, func(a, b answer) int { return int(a.arrived - b.arrived) })
	return Result{scenario: s, offered: r.offered, answers: r.answers}
}

type request struct {
	arrived, cost time.Duration
	measured      bool
	number        int
}

type run struct {
	limiter Limiter
	began   time.Time
	from    time.Duration // when the measured phase began
	backend backend
	count   int          // of all requests
	offered int          // in the measured phase
	endings endings      // of a limiter that never waits
	idle    chan request // to callers between requests, for one that does
	callers sync.WaitGroup

	mu      sync.Mutex
	answers []answer
}

func (r *run) now() time.Duration { return time.Since(r.began) }

// advance sleeps until a moment, ending the requests due on the way.
func (r *run) advance(to time.Duration) {
	for len(r.endings) > 0 && r.endings[0].at <= to {
		next := heap.Pop(&r.endings).(ending)
		time.Sleep(next.at - r.now())
		r.finish(next)
	}
	time.Sleep(to - r.now())
}

func (r *run) offer(q request) {
	r.count++
	if q.number = r.count; q.measured {
		r.offered++
	}
	if !r.limiter.Waits {
		if e, admitted := r.start(q); admitted {
			heap.Push(&r.endings, e)
		}
		return
	}
	select {
	case r.idle <- q:
	default:
		r.callers.Go(func() {
			for more := true; more; q, more = <-r.idle {
				if e, admitted := r.start(q); admitted {
					time.Sleep(e.at - r.now())
					r.finish(e)
				}
			}
		})
	}
}

func (r *run) start(q request) (ending, bool) {
	release := r.limiter.Acquire()
	if release == nil {
		return ending{}, false
	}
	if r.limiter.Waits && r.now() > q.arrived {
		// Waiters admitted in one instant would reach the backend in the scheduler's order. Under a microsecond each
		// puts them in an order that depends on the seed alone.
		time.Sleep(time.Duration(q.number%997 + 1))
	}
	return ending{q, r.backend.enter(r.now(), q.cost), release}, true
}

func (r *run) finish(e ending) {
	r.backend.leave()
	e.release()
	if e.measured {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.answers = append(r.answers, answer{e.arrived - r.from, e.at - e.arrived, e.cost})
	}
}

type ending struct {
	request
	at      time.Duration
	release func()
}

type endings []ending

func (e endings) Len() int           { return len(e) }
func (e endings) Less(i, j int) bool { return e[i].at < e[j].at }
func (e endings) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *endings) Push(item any)     { *e = append(*e, item.(ending)) }
func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
