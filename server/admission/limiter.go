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
	"maps"
	"runtime"

	"github.com/flyball/flyball/server/internal/pressure"
)

// Limiter admits work, under an adaptive limit for each route that needs one. It is safe for concurrent use.
type Limiter struct {
	config            Config
	controller        *controller
	quota, preflights *localQuota  // nil without a Quota
	shared            *sharedQuota // nil without a Quota.Store
}

// New returns a Limiter, or an error that names each bad field.
func New(config Config) (*Limiter, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	c := &controller{
		maxLimit: config.MaxLimit, maxQueue: config.MaxQueue, maxWait: config.MaxWait.Seconds(), observe: config.Observe,
		routes: newRoutes(), cpuGiven: config.CPU != nil, monitor: pressure.New(pressure.Readings{Memory: config.Memory, CPU: config.CPU}),
	}
	if !c.cpuGiven && !c.observe {
		c.cpu = &cpu{rounds: pressure.Rounds{Least: runtime.GOMAXPROCS(0)}}
	}
	l := &Limiter{config: config, controller: c.init(config.Logger, ReasonOverload, ReasonBudget, ReasonQuota, ReasonMemory, ReasonShutdown)}
	if config.Observe {
		c.wouldRefuse = maps.Clone(c.refused)
	}
	if config.Quota != (Quota{}) {
		l.quota, l.preflights = newLocalQuota(config.Quota), newPreflightQuota(config.Quota)
	}
	if config.Quota.Store != nil {
		l.shared = &sharedQuota{quota: config.Quota, logger: config.Logger}
		l.shared.trust()
	}
	return l, nil
}

// Acquire takes a slot, waiting briefly if there is none. Its error is a *Refusal, or ctx's own. A deadline on ctx
// is the caller's budget.
func (l *Limiter) Acquire(ctx context.Context) (Permit, error) { return l.AcquireFor(ctx, Caller{}) }

// AcquireFor is Acquire with a priority, a client key, a route or a budget.
func (l *Limiter) AcquireFor(ctx context.Context, caller Caller) (permit Permit, err error) {
	if caller.Priority >= Exempt {
		return permit, nil
	}
	r := request{caller: caller, key: namedRoute(caller.Route)}
	if l.quota != nil {
		r.quota = l.spend(ctx, caller.Client)
	}
	_, refusal, err := l.controller.acquire(ctx, &r, &permit)
	if refusal.Reason != "" {
		err = new(refusal)
	}
	return permit, err
}

// Stats returns the current state. It is cheap enough to poll.
func (l *Limiter) Stats() Stats {
	stats := l.controller.stats()
	if l.shared != nil {
		stats.QuotaStore = &QuotaStoreStats{Up: l.shared.up.Load() != nil, Fallbacks: l.shared.fallbacks.Load()}
	}
	return stats
}

// Close refuses new and waiting work with ReasonShutdown. Admitted work goes on. It always returns nil.
func (l *Limiter) Close() error {
	l.controller.close()
	if l.shared != nil {
		l.shared.closed.Store(true)
	}
	l.controller.logRefusals()
	return nil
}

// Shutdown is Close, and then waits until all admitted work, streams included, has ended. If ctx ends first it
// returns ctx's error.
func (l *Limiter) Shutdown(ctx context.Context) error {
	_ = l.Close()
	select {
	case <-l.controller.drained:
		return nil
	default: // Of two that are ready, select would pick either.
	}
	select {
	case <-l.controller.drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
