// Package admission keeps a server at the load it can finish. It learns how many requests the server can work on at
// once, queues a burst, refuses a lasting excess quickly, and tells clients how much room there is.
//
//	limiter, err := admission.New(admission.Config{})
//	if err != nil {
//		return err
//	}
//	defer limiter.Close()
//	return http.ListenAndServe(addr, limiter.Middleware(mux))
//
// It runs no goroutine of its own, and works inside a testing/synctest bubble if it is made there.
package admission

import (
	"context"
	"math/rand/v2"
	"runtime"

	"github.com/flyball/flyball/server/internal/pressure"
)

// Limiter admits work under an adaptive concurrency limit. It is safe for concurrent use.
type Limiter struct {
	config Config
	gate   *gate
	quotas *quotas // nil without a quota
}

// New returns a Limiter, or an error that names each bad field.
func New(config Config) (*Limiter, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	l := &Limiter{config: config, gate: &gate{
		maxQueue:  config.MaxQueue,
		log:       refusalLog{logger: config.Logger},
		estimator: newEstimator(config.MaxLimit, false),
		backlog:   backlog{maxWait: config.MaxWait.Seconds()},
		squeeze:   squeeze{monitor: pressure.New(pressure.Readings{Memory: config.Memory, CPU: config.CPU})},
	}}
	if config.CPU == nil {
		l.gate.squeeze.cpus = runtime.GOMAXPROCS(0)
	}
	l.gate.init(ReasonOverload, ReasonBudget, ReasonQuota, ReasonMemory, ReasonShutdown)
	if config.Quota != (Quota{}) {
		if l.quotas, err = newQuotas(config.Quota); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// Acquire takes a slot, waiting briefly if there is none. Its error is a *Refusal, or ctx's own. A deadline on ctx
// is the caller's budget.
func (l *Limiter) Acquire(ctx context.Context) (permit Permit, err error) {
	err = l.acquire(ctx, Caller{}, &permit)
	return permit, err
}

// AcquireFor is Acquire with a priority, a client key or a budget.
func (l *Limiter) AcquireFor(ctx context.Context, caller Caller) (permit Permit, err error) {
	err = l.acquire(ctx, caller, &permit)
	return permit, err
}

func (l *Limiter) acquire(ctx context.Context, caller Caller, permit *Permit) error {
	if caller.Priority >= Exempt {
		return nil
	}
	if l.quotas != nil {
		if allowance := l.quotas.spend(caller.Client); !allowance.granted {
			_, refusal := l.overQuota(allowance)
			return refusal.err()
		}
	}
	if l.gate.acquireBriskly(ctx, caller, permit) {
		return nil
	}
	_, refusal, err := l.gate.acquire(ctx, caller, permit)
	if refusal.reason != "" {
		return refusal.err()
	}
	return err
}

// overQuota counts a request that its client's quota does not allow, and returns the level and the refusal.
func (l *Limiter) overQuota(a allowance) (float64, verdict) {
	g := l.gate
	now := g.lock()
	g.arrived++
	g.refused[ReasonQuota]++
	level := g.level.value
	g.mu.Unlock()
	g.log.note(g, now)
	// A tenth more at most: the wait is this client's own, so it needs little spreading.
	return level, verdict{ReasonQuota, a.reset * (1 + rand.Float64()/10)}
}

// Stats returns the current state. It is cheap enough to poll.
func (l *Limiter) Stats() Stats { return l.gate.stats() }

// Close refuses new and waiting work with ReasonShutdown. Admitted work goes on. It always returns nil.
func (l *Limiter) Close() error {
	g := l.gate
	now := g.lock()
	if !g.closed {
		g.closed = true
		g.setLimit()
		g.expire(now)
		if g.timer != nil {
			g.timer.Stop()
		}
		if g.completed == g.admitted {
			close(g.drained)
		}
	}
	g.mu.Unlock()
	g.log.flush(g)
	return nil
}

// Shutdown is Close, and then waits until all admitted work, streams included, has ended. If ctx ends first it
// returns ctx's error.
func (l *Limiter) Shutdown(ctx context.Context) error {
	_ = l.Close()
	select {
	case <-l.gate.drained:
		return nil
	default:
	}
	select {
	case <-l.gate.drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
