// Package peers builds the Go limiters that Flyball's is compared with.
package peers

import (
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/platinummonkey/go-concurrency-limits/core"
	"github.com/platinummonkey/go-concurrency-limits/limit"
	"github.com/platinummonkey/go-concurrency-limits/limiter"
	"github.com/platinummonkey/go-concurrency-limits/strategy"
)

// Failsafe is failsafe-go's adaptive limiter on its defaults.
func Failsafe[R any]() adaptivelimiter.AdaptiveLimiter[R] {
	return adaptivelimiter.NewWithDefaults[R]()
}

// FailsafeTuned adapts ten times as often, and up to 1,000.
func FailsafeTuned[R any]() adaptivelimiter.Builder[R] {
	return adaptivelimiter.NewBuilder[R]().WithLimits(1, 1000, 20).WithRecentWindow(100*time.Millisecond, 30*time.Second, 50)
}

// Gradient2 is go-concurrency-limits with that algorithm's defaults.
func Gradient2() core.Limiter {
	return ConcurrencyLimits(limit.NewDefaultGradient2Limit("bench", limit.NoopLimitLogger{}, core.EmptyMetricRegistryInstance))
}

// Vegas is go-concurrency-limits on its defaults.
func Vegas() core.Limiter {
	return ConcurrencyLimits(limit.NewDefaultVegasLimit("bench", limit.NoopLimitLogger{}, core.EmptyMetricRegistryInstance))
}

// ConcurrencyLimits puts an algorithm behind the windows that NewDefaultLimiterWithDefaults uses.
func ConcurrencyLimits(algorithm core.Limit) core.Limiter {
	l, err := limiter.NewDefaultLimiter(algorithm, int64(time.Second), int64(time.Second), int64(100*time.Microsecond), 100,
		strategy.NewSimpleStrategy(algorithm.EstimatedLimit()), limit.NoopLimitLogger{}, core.EmptyMetricRegistryInstance)
	if err != nil {
		panic(err) // The settings are constants.
	}
	return l
}
