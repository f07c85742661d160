// Package loadsim offers traffic to a limiter in front of a simulated service. Run it inside a testing/synctest bubble,
// where minutes of traffic take moments and the machine's speed does not matter. A seed fixes the arrivals and their
// costs, whichever limiter they meet.
package loadsim

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

type request struct {
	flow          int
	route         string
	arrived, cost float64
	shard         int
}

type run struct {
	Service
	limiter  Limiter
	began    time.Time
	backends map[*Pool]*backend
	idle     chan request // to callers between requests, which saves a goroutine for each
	callers  sync.WaitGroup

	mu     sync.Mutex
	result Result
}

// Run plays the service until every request has ended.
func Run(s Service, limiter Limiter, seed uint64) Result {
	r := &run{Service: s, limiter: limiter, began: time.Now(), backends: map[*Pool]*backend{}, idle: make(chan request)}
	r.result = Result{service: s, Flows: make([]Tally, len(s.Flows))}
	for _, flow := range s.Flows {
		if flow.Pool != nil && r.backends[flow.Pool] == nil {
			r.backends[flow.Pool] = newBackend(flow.Pool)
		}
	}
	var sources sync.WaitGroup
	for i, flow := range s.Flows {
		for caller := range max(1, flow.Callers) {
			sources.Go(func() { r.send(i, rand.New(rand.NewPCG(seed, uint64(i)<<32+uint64(caller)))) })
		}
	}
	sources.Wait()
	close(r.idle)
	r.callers.Wait()
	return r.result
}

func (r *run) now() float64 { return time.Since(r.began).Seconds() }

func (r *run) send(index int, random *rand.Rand) {
	flow, end := r.Flows[index], r.Length
	if flow.To > 0 {
		end = flow.To
	}
	at := flow.From
	if flow.Rate > 0 {
		at += random.ExpFloat64() / flow.Rate
	}
	for at < end {
		sleep(at - r.now())
		switch {
		case flow.Callers > 0:
			const afterRefusal = 1
			if at = r.now() + afterRefusal; r.call(r.draw(index, random, r.now())) {
				at = r.now()
			}
		case flow.Burst > 0:
			for range flow.Burst {
				r.offer(r.draw(index, random, at))
			}
			at += flow.Every
		default:
			r.offer(r.draw(index, random, at))
			at += random.ExpFloat64() / flow.Rate
		}
	}
}

func (r *run) draw(index int, random *rand.Rand, at float64) request {
	flow := &r.Flows[index]
	q := request{flow: index, route: flow.Route, arrived: at, cost: flow.Mean * flow.Cost(random), shard: random.Int()}
	if flow.Slowdown != nil {
		q.cost *= flow.Slowdown(at)
	}
	if flow.Skewed && flow.Paths > 0 {
		q.route += strconv.Itoa(int(math.Pow(float64(flow.Paths+1), random.Float64())))
	} else if flow.Paths > 0 {
		q.route += strconv.Itoa(random.IntN(flow.Paths))
	}
	return q
}

func (r *run) offer(q request) {
	select {
	case r.idle <- q:
	default:
		r.callers.Go(func() {
			for more := true; more; q, more = <-r.idle {
				r.call(q)
			}
		})
	}
}

func (r *run) call(q request) (admitted bool) {
	flow, ctx := &r.Flows[q.flow], context.Background()
	if r.Leave {
		var leave context.CancelFunc
		ctx, leave = context.WithCancel(ctx)
		defer leave()
		defer time.AfterFunc(duration(r.Deadline), leave).Stop()
	}
	caller := flow.Caller
	caller.Route = q.route
	admitted = r.limiter(ctx, caller, func() {
		if flow.Pool != nil {
			r.backends[flow.Pool].work(ctx, r.now(), q)
		} else if r.Leave {
			sleep(min(q.cost, q.arrived+r.Deadline-r.now()+1e-6))
		} else {
			sleep(q.cost)
		}
	})
	if q.arrived >= r.Onset {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.result.add(q, admitted, ctx.Err() != nil, r.now())
	}
	return admitted
}
