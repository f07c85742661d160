// Package admission keeps a server at the load it can finish. It holds nothing back until a route shows a growing queue.
// Then it learns how many of that route's requests can be worked on at once, queues a burst, and refuses a lasting
// excess quickly. It tells clients how much room there is.
//
//	limiter, err := admission.New(admission.Config{})
//	if err != nil {
//		return err
//	}
//	defer limiter.Close()
//	return http.ListenAndServe(addr, limiter.Middleware(mux))
//
// It keeps no goroutine running, and works inside a testing/synctest bubble if it is made there.
package admission

import (
	"context"
	"errors"
	"maps"
	"runtime"

	"github.com/flyball/flyball/server/internal/pressure"
)

// Limiter admits work, under an adaptive limit for each route that needs one. It is safe for concurrent use.
type Limiter struct {
	config     Config
	core       *core
	quotas     *quotas      // nil without a quota
	shared     *sharedQuota // nil without a store
	preflights preflights
}

// New returns a Limiter, or an error that names each bad field.
func New(config Config) (*Limiter, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	c := &core{
		maxLimit: config.MaxLimit, maxQueue: config.MaxQueue, maxWait: config.MaxWait.Seconds(), observe: config.Observe,
		routes: newRoutes(), cpuGiven: config.CPU != nil, monitor: pressure.New(pressure.Readings{Memory: config.Memory, CPU: config.CPU}),
	}
	if !c.cpuGiven && !c.observe {
		c.cpu = &cpu{rounds: pressure.Rounds{Least: runtime.GOMAXPROCS(0)}}
	}
	l := &Limiter{config: config, core: c.init(config.Logger, ReasonOverload, ReasonBudget, ReasonQuota, ReasonMemory, ReasonShutdown)}
	if config.Observe {
		c.wouldRefuse = maps.Clone(c.refused)
	}
	if config.Quota != (Quota{}) {
		var other error
		l.quotas, err = newQuotas(config.Quota)
		l.preflights, other = newPreflights(config.Quota)
		if err = errors.Join(err, other); err != nil {
			return nil, err
		}
	}
	if config.Quota.Store != nil {
		l.shared = newSharedQuota(config.Quota, config.Logger)
	}
	return l, nil
}

// Acquire takes a slot, waiting briefly if there is none. Its error is a *Refusal, or ctx's own. A deadline on ctx
// is the caller's budget.
func (l *Limiter) Acquire(ctx context.Context) (permit Permit, err error) {
	err = l.acquire(ctx, Caller{}, &permit)
	return permit, err
}

// AcquireFor is Acquire with a priority, a client key, a route or a budget.
func (l *Limiter) AcquireFor(ctx context.Context, caller Caller) (permit Permit, err error) {
	err = l.acquire(ctx, caller, &permit)
	return permit, err
}

func (l *Limiter) acquire(ctx context.Context, caller Caller, permit *Permit) error {
	if caller.Priority >= Exempt {
		return nil
	}
	key := namedRoute(caller.Route)
	if l.quotas != nil {
		if allowance := l.spend(ctx, caller.Client); !allowance.granted {
			if _, refusal := l.core.overQuota(key, allowance); refusal.reason != "" {
				return refusal.err()
			}
		}
	}
	_, refusal, err := l.core.acquire(ctx, caller, key, permit)
	if refusal.reason != "" {
		return refusal.err()
	}
	return err
}

// Stats returns the current state. It is cheap enough to poll.
func (l *Limiter) Stats() Stats {
	stats := l.core.stats()
	if l.shared != nil {
		stats.QuotaStore = l.shared.stats()
	}
	return stats
}

// Close refuses new and waiting work with ReasonShutdown. Admitted work goes on. It always returns nil.
func (l *Limiter) Close() error {
	l.core.close()
	if l.shared != nil {
		l.shared.close()
	}
	l.core.log.flush(l.core)
	return nil
}

// Shutdown is Close, and then waits until all admitted work, streams included, has ended. If ctx ends first it
// returns ctx's error.
func (l *Limiter) Shutdown(ctx context.Context) error {
	_ = l.Close()
	select {
	case <-l.core.drained:
		return nil
	default:
	}
	select {
	case <-l.core.drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
