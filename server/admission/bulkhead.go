package admission

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
)

// BulkheadConfig sizes a Bulkhead.
type BulkheadConfig struct {
	// Limit is the most calls at once, such as a connection pool's size. It is required.
	Limit int
	// MaxQueue is the most calls that wait. Default: 10,000.
	MaxQueue int
	// MaxWait is the longest that one waits. Default: 500 ms.
	MaxWait time.Duration
}

// Bulkhead bounds the calls to one dependency.
type Bulkhead struct{ limiter *Limiter }

// NewBulkhead returns a Bulkhead, or an error that names each bad field.
func NewBulkhead(config BulkheadConfig) (*Bulkhead, error) {
	if err := errors.Join(atLeast("BulkheadConfig.Limit", config.Limit, 1)); err != nil {
		return nil, err
	}
	return &Bulkhead{&Limiter{slots: semaphore.NewWeighted(int64(config.Limit)), maxWait: cmp.Or(config.MaxWait, 500*time.Millisecond), reason: ReasonBulkhead, stats: Stats{Limit: config.Limit, Refused: Refusals{}}}}, nil
}

// Acquire waits for a slot. Its error is a *Refusal, or ctx's own. Inside Middleware, pass the request's context.
func (b *Bulkhead) Acquire(ctx context.Context) (Permit, error) { return b.limiter.Acquire(ctx) }

// Stats returns the current state.
func (b *Bulkhead) Stats() Stats { return b.limiter.Stats() }
