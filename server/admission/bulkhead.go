package admission

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"
)

// BulkheadConfig sizes a Bulkhead.
type BulkheadConfig struct {
	// Limit is the most calls at once, such as a connection pool's size. It is required.
	Limit int
	// MaxQueue is the most calls that wait. Default: 10,000.
	MaxQueue int
	// MaxWait is the longest that a call waits. Default: as Config.MaxWait.
	MaxWait time.Duration
	// Logger gets a summary of refusals, at most every ten seconds. Default: slog.Default().
	Logger *slog.Logger
}

// Bulkhead bounds the calls to one dependency, so that when it is slow only the requests that use it suffer. Its
// limit is fixed; its queue is a Limiter's. It is safe for concurrent use, and has nothing to close.
type Bulkhead struct{ controller *controller }

// NewBulkhead returns a Bulkhead, or an error that names each bad field.
func NewBulkhead(config BulkheadConfig) (*Bulkhead, error) {
	if err := errors.Join(
		atLeast("BulkheadConfig.Limit", config.Limit, 1),
		atLeast("BulkheadConfig.MaxQueue", config.MaxQueue, 0),
		atLeast("BulkheadConfig.MaxWait", config.MaxWait, 0),
	); err != nil {
		return nil, err
	}
	c := &controller{maxLimit: config.Limit, maxQueue: cmp.Or(config.MaxQueue, defaultMaxQueue), maxWait: config.MaxWait.Seconds()}
	return &Bulkhead{c.init(cmp.Or(config.Logger, slog.Default()), ReasonBulkhead, ReasonBudget)}, nil
}

// Acquire takes a slot, waiting briefly if there is none. Its error is a *Refusal, or ctx's own.
//
// Under Middleware, pass the request's context or one made from it. The request then keeps its priority, client key
// and budget; lends its Limiter slot to others until the permit is released; and reports this bulkhead's level if
// that is the higher.
func (b *Bulkhead) Acquire(ctx context.Context) (permit Permit, err error) {
	var r request
	parent, _ := ctx.Value(requestKey{}).(*requestContext)
	paused := parent != nil && parent.permit.pause(forBulkhead)
	if paused {
		r.caller = parent.callerNow()
	}
	level, refusal, err := b.controller.acquire(ctx, &r, &permit)
	if refusal.Reason != "" {
		err = new(refusal)
	}
	if paused {
		parent.hearBulkhead(level)
		if err == nil {
			permit.parent = parent
		} else {
			parent.permit.resume(forBulkhead)
		}
	}
	return permit, err
}

// Stats returns the current state.
func (b *Bulkhead) Stats() Stats { return b.controller.stats() }
