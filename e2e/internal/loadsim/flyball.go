package loadsim

import (
	"context"
	"log/slog"

	"github.com/flyball/flyball/server/admission"
)

// Flyball is an admission.Limiter on its defaults, less its log. Call it inside the bubble.
func Flyball() (Limiter, *admission.Limiter) {
	limiter, err := admission.New(admission.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		panic(err) // The defaults are valid.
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
