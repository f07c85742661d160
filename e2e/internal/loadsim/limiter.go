package loadsim

import (
	"context"
	"log/slog"
	"time"

	"github.com/flyball/flyball/server/admission"
)

// Limiter runs work and reports true, or refuses it.
type Limiter func(ctx context.Context, caller admission.Caller, work func()) bool

// Unprotected is the control.
func Unprotected(_ context.Context, _ admission.Caller, work func()) bool {
	work()
	return true
}

// Flyball is an admission.Limiter that is silent unless told otherwise, and blind to this machine's load. Call it
// inside the bubble.
func Flyball(config admission.Config) (Limiter, *admission.Limiter) {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	config.CPU, config.Memory = func() time.Duration { return 0 }, func() float64 { return 0 }
	limiter, err := admission.New(config)
	if err != nil {
		panic(err)
	}
	return func(ctx context.Context, caller admission.Caller, work func()) bool {
		permit, err := limiter.AcquireFor(ctx, caller)
		if err != nil {
			return false
		}
		if work(); ctx.Err() != nil {
			permit.Discard()
		}
		permit.Release()
		return true
	}, limiter
}
