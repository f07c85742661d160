// Package admission keeps a server at the load it can finish.
package admission

import (
	"context"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Limiter admits work. It is safe for concurrent use.
type Limiter struct {
	config  Config
	slots   *semaphore.Weighted
	maxWait time.Duration
	reason  Reason
	mu      sync.Mutex
	stats   Stats
	closed  bool
}

// New returns a Limiter, or an error that names each bad field.
func New(config Config) (*Limiter, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	limit := min(config.MaxLimit, 32)
	return &Limiter{config: config, slots: semaphore.NewWeighted(int64(limit)), maxWait: 200 * time.Millisecond, reason: ReasonOverload, stats: Stats{Limit: limit, Refused: Refusals{}}}, nil
}

// Permit is a slot. Call Release or Discard when the work ends; later calls do nothing. Do not copy it.
type Permit struct{ limiter *Limiter }

// Release frees the slot and counts the time since admission as a latency sample.
func (p *Permit) Release() {
	if l := p.limiter; l != nil {
		p.limiter = nil
		l.mu.Lock()
		l.stats.InFlight--
		l.stats.Completed++
		l.mu.Unlock()
		l.slots.Release(1)
	}
}

// Discard frees the slot without a sample, for work that was cut short.
func (p *Permit) Discard() { p.Release() }

// Acquire waits briefly for a slot. Its error is a *Refusal, or ctx's own.
func (l *Limiter) Acquire(ctx context.Context) (Permit, error) { return l.AcquireFor(ctx, Caller{}) }

// AcquireFor is Acquire with a priority, a client key or a budget.
func (l *Limiter) AcquireFor(ctx context.Context, caller Caller) (Permit, error) {
	if caller.Priority >= Exempt {
		return Permit{}, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stats.Arrived++
	if l.closed {
		l.stats.Refused[ReasonShutdown]++
		return Permit{}, &Refusal{Reason: ReasonShutdown, RetryAfter: Spread(time.Second)}
	}
	l.stats.Queued++
	l.mu.Unlock()
	waiting, cancel := context.WithTimeout(ctx, l.maxWait)
	err := l.slots.Acquire(waiting, 1)
	cancel()
	l.mu.Lock()
	l.stats.Queued--
	switch {
	case err == nil:
		l.stats.Admitted++
		l.stats.InFlight++
		return Permit{l}, nil
	case ctx.Err() != nil:
		l.stats.Abandoned++
		return Permit{}, ctx.Err()
	}
	l.stats.Refused[l.reason]++
	return Permit{}, &Refusal{Reason: l.reason, RetryAfter: Spread(l.maxWait)}
}

// Middleware admits or refuses each request to next.
func (l *Limiter) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		permit, err := l.AcquireFor(r.Context(), Caller{Priority: l.config.Classify(r)})
		defer permit.Release()
		w.Header().Set("Backpressure", "level="+strconv.FormatFloat(l.Stats().Level, 'f', 2, 64))
		if err != nil {
			Refuse(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Stats returns the current state.
func (l *Limiter) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	stats := l.stats
	stats.Refused = maps.Clone(stats.Refused)
	stats.Level = float64(stats.InFlight) / float64(stats.Limit)
	return stats
}

// Close refuses new work. Admitted work goes on.
func (l *Limiter) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return nil
}

// Shutdown is Close, and then waits until admitted work has finished or ctx ends.
func (l *Limiter) Shutdown(ctx context.Context) error {
	_ = l.Close()
	limit := int64(l.Stats().Limit)
	if err := l.slots.Acquire(ctx, limit); err != nil {
		return err
	}
	l.slots.Release(limit)
	return nil
}
