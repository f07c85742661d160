package admission_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

// behind serves /slow through a bulkhead, and all else without.
func behind(pool *admission.Bulkhead, dependency time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			permit, err := pool.Acquire(r.Context())
			if admission.Refuse(w, r, err) {
				return
			}
			time.Sleep(dependency)
			permit.Release()
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func newBulkhead(t *testing.T, limit int) *admission.Bulkhead {
	t.Helper()
	pool, err := admission.NewBulkhead(admission.BulkheadConfig{Limit: limit, Logger: silent})
	require.NoError(t, err)
	return pool
}

func TestBulkheadKeepsItsLimitHoweverLongCallsTake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newBulkhead(t, 2)
		for range 2 {
			permit, err := pool.Acquire(t.Context())
			require.NoError(t, err)
			defer permit.Release()
		}
		for range 3 {
			_, err := pool.Acquire(t.Context())
			assert.Equal(t, admission.ReasonBulkhead, reasonOf(err))
			time.Sleep(time.Minute)
		}
		assert.Equal(t, 2, pool.Stats().InFlight)
	})
}

func TestSlowDependencyDoesNotSinkOtherRoutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, pool := newLimiter(t, admission.Config{}), newBulkhead(t, 20)
		handler := limiter.Middleware(behind(pool, 3*time.Second))
		slow, other := &traffic{perSecond: 100, path: "/slow"}, &traffic{perSecond: 50}
		time.AfterFunc(14*time.Second, func() {
			assert.Regexp(t, `level=0\.[012]`, get(handler, "/").Header().Get("Backpressure"))
			assert.Equal(t, "level=1.00", get(handler, "/slow").Header().Get("Backpressure"))
		})
		offer(handler, 15*time.Second, slow, other)
		assert.Equal(t, other.sent.Load(), other.served.Load())
		assert.Less(t, slow.success(), 0.1)
		stats := limiter.Stats()
		assert.Zero(t, stats.QueueAge.P99)
		assert.Zero(t, stats.InFlight)
		assert.InEpsilon(t, 5*time.Millisecond, stats.Latency, 0.01, "time in the bulkhead is not the limiter's latency")
	})
}

func TestBulkheadKnowsTheRequestsClientAndBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := newLimiter(t, admission.Config{ClientKey: byAccount}).Middleware(behind(newBulkhead(t, 4), 50*time.Millisecond))
		greedy := &traffic{perSecond: 216, path: "/slow", fields: []string{"Account", "greedy"}}
		modest := &traffic{perSecond: 20, path: "/slow", fields: []string{"Account", "modest"}}
		offer(handler, 15*time.Second, greedy, modest)
		assert.Greater(t, modest.success(), 0.95)
		assert.Less(t, greedy.success(), 0.35)
		assert.Contains(t, get(handler, "/slow", "Backpressure", "budget=20").Body.String(), `"reason":"budget"`)
	})
}
