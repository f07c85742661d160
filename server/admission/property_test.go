package admission_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

// Spells of wildly different traffic follow one another. Whatever the limiter makes of them, its bounds hold, every
// call ends, and it serves ordinary traffic afterwards.
func TestInvariantsHoldUnderErraticTraffic(t *testing.T) {
	for seed := range uint64(25) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, *trafficSeed))
			between := func(least, most time.Duration) time.Duration {
				return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), random.Float64()))
			}
			config := admission.Config{MaxLimit: 1 + random.IntN(200), MaxQueue: 1 + random.IntN(100)}
			limiter := newLimiter(t, config)
			var running atomic.Int64
			var calls sync.WaitGroup
			for range 8 {
				service, discards := between(time.Microsecond, 8*time.Second)*time.Duration(min(1, random.IntN(5))), random.Float64()*1.3
				gap := between(10*time.Microsecond, 100*time.Millisecond)
				for range 80 {
					caller := admission.Caller{Priority: admission.Priority(random.IntN(3) - 1), Client: strconv.Itoa(random.IntN(3)), Route: strconv.Itoa(random.IntN(3))}
					work, patience := time.Duration(random.ExpFloat64()*float64(service)), between(time.Millisecond, time.Minute)
					discard := random.Float64() < discards
					calls.Go(func() {
						ctx, cancel := context.WithTimeout(t.Context(), patience)
						defer cancel()
						permit, err := limiter.AcquireFor(ctx, caller)
						if err != nil {
							return
						}
						assert.LessOrEqual(t, running.Add(1), int64(config.MaxLimit), "seed %d", seed)
						time.Sleep(work)
						if running.Add(-1); discard {
							permit.Discard()
						}
						permit.Release()
					})
					time.Sleep(gap)
					s := limiter.Stats()
					require.True(t, s.Level >= 0 && s.Level <= 1 && s.Drain >= 0 && s.Latency >= 0 && s.InFlight >= 0 &&
						s.Queued <= config.MaxQueue && s.Arrived == s.Admitted+s.Abandoned+s.Refused.Total()+uint64(s.Queued), "seed %d: %+v", seed, s)
				}
			}
			calls.Wait()
			require.Zero(t, limiter.Stats().InFlight, "seed %d", seed)
			after := &traffic{perSecond: 5}
			offer(limiter.Middleware(workers(4, 10*time.Millisecond)), 10*time.Second, after)
			assert.Greater(t, after.success(), 0.9, "seed %d", seed)
		})
	}
}
