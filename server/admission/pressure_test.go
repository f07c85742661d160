package admission_test

import (
	"net/http"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

func TestPressureAdmitsLessAndRecoversGradually(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var percent, waitMs atomic.Int64
		limiter := newLimiter(t, admission.Config{
			Memory: func() float64 { return float64(percent.Load()) / 100 },
			CPU:    func() time.Duration { return time.Duration(waitMs.Load()) * time.Millisecond },
		})
		handler := limiter.Middleware(workers(100, 100*time.Millisecond))
		served := func(length time.Duration) float64 {
			flow := &traffic{perSecond: 100}
			offer(handler, length, flow)
			return flow.success()
		}
		percent.Store(79)
		assert.InDelta(t, 1, served(3*time.Second), 0.001)
		percent.Store(93)
		assert.InDelta(t, 0.5, served(5*time.Second), 0.25)
		percent.Store(96)
		served(time.Second)
		assert.Equal(t, http.StatusServiceUnavailable, get(handler, "/").Code)
		assert.Equal(t, "level=1.00", get(handler, "/healthz").Header().Get("Backpressure"))

		percent.Store(50)
		served(300 * time.Millisecond)
		assert.InDelta(t, 5, limiter.Stats().Limit, 4)
		served(6 * time.Second)
		assert.InDelta(t, 1, served(2*time.Second), 0.001)

		waitMs.Store(1000)
		handler = limiter.Middleware(workers(1, 0))
		assert.InDelta(t, 0.25, served(10*time.Second), 0.1, "a short CPU refuses a share, whatever the concurrency, and never all")
	})
}

func TestRealHeapNearItsLimitRefusesUntilItIsFreed(t *testing.T) {
	const ballastSize = 128 << 20
	limiter := newLimiter(t, admission.Config{})
	handler := limiter.Middleware(workers(1, 0))
	answers := func(status int) func() bool { return func() bool { return get(handler, "/").Code == status } }
	require.True(t, answers(http.StatusOK)())

	ballast := make([]byte, ballastSize)
	runtime.GC()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(live[0].Value.Uint64()) * 102 / 100))
	require.Eventually(t, answers(http.StatusServiceUnavailable), time.Minute, 20*time.Millisecond)
	assert.Greater(t, limiter.Stats().Memory, 0.95)
	runtime.KeepAlive(ballast)
	require.Eventually(t, answers(http.StatusOK), time.Minute, 20*time.Millisecond)
}
