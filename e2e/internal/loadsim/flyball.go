package loadsim

import (
	"context"
	"log/slog"

	"github.com/flyball/flyball/server/admission"
)

// Flyball is an admission.Limiter without its log. Call it inside the bubble.
func Flyball(config admission.Config) (Limiter, *admission.Limiter) {
	config.Logger = slog.New(slog.DiscardHandler)
	limiter, err := admission.New(config)
	if err != nil {
		panic(err)
	}
	return Limiter{Waits: true, Acquire: func() func() {
		permit, err := limiter.Acquire(context.Background())
		if err != nil {
			return nil
		}
		held := permit // Only an admitted request pays for the allocation.
		return held.Release
	}}, limiter
}
