package admission_test

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/server/admission"
)

// shop has a pool of 80 requests a second behind every path but /cached.
func shop(isCached func(*http.Request) bool) http.HandlerFunc {
	pool := workers(4, 50*time.Millisecond)
	return func(w http.ResponseWriter, r *http.Request) {
		if isCached(r) {
			time.Sleep(time.Millisecond)
		} else {
			pool(w, r)
		}
	}
}

func cachedByPath(r *http.Request) bool { return r.URL.Path == "/cached" }

func TestOnlyTheOverloadedRouteIsShedAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{})
		handler := limiter.Middleware(shop(cachedByPath))
		orders, cached := &traffic{perSecond: 240, path: "/orders/17"}, &traffic{perSecond: 100, path: "/cached"}
		time.AfterFunc(15*time.Second, func() {
			assert.Less(t, levelOf(handler, "/cached"), 0.1)
			assert.GreaterOrEqual(t, levelOf(handler, "/orders/4f9a1c2e"), 0.9)
			assert.GreaterOrEqual(t, levelOf(handler, "/healthz"), 0.9, "an exempt request hears of the fullest route")
			assert.Equal(t, admission.Free, routeOf(limiter, "GET /cached").State)
			route := routeOf(limiter, "GET /orders/*")
			assert.Equal(t, admission.Limited, route.State)
			assert.InDelta(t, 6, route.Limit, 4)
			assert.Equal(t, limiter.Stats().Refused.Total(), route.Refused)
		})
		offer(handler, 20*time.Second, orders, cached)
		assert.Equal(t, cached.sent.Load(), cached.served.Load())
		assert.InDelta(t, 0.34, orders.success(), 0.04)
	})
}

func TestRouteTellsApartWhatSharesAPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		operation := func(r *http.Request) string { return r.Header.Get("Operation") }
		limiter := newLimiter(t, admission.Config{Route: operation})
		handler := limiter.Middleware(shop(func(r *http.Request) bool { return operation(r) != "search" }))
		search := &traffic{perSecond: 240, path: "/graphql", fields: []string{"Operation", "search"}}
		unnamed := &traffic{perSecond: 240, path: "/graphql"}
		offer(handler, 15*time.Second, search, unnamed)
		assert.Equal(t, unnamed.sent.Load(), unnamed.served.Load())
		assert.Positive(t, routeOf(limiter, "search").Refused)
		assert.Equal(t, admission.Free, routeOf(limiter, "GET /graphql").State)
	})
}

func TestRareRoutesThatOverloadAPoolAreLimitedTogetherButNotTheirNeighbours(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{})
		limited := limiter.Middleware(shop(func(r *http.Request) bool { return !strings.HasPrefix(r.URL.Path, "/users/") }))
		var count atomic.Int64
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "" {
				r.URL.Path = "/users/x" + strconv.FormatInt(count.Add(1), 36)
			}
			limited.ServeHTTP(w, r)
		})
		users := &traffic{perSecond: 240}
		done := make(chan struct{})
		go func() {
			defer close(done)
			for ; routeOf(limiter, "(other)").State == admission.Free; time.Sleep(50 * time.Millisecond) {
				get(handler, "/early")
			}
			assert.Equal(t, admission.Free, routeOf(limiter, "GET /early").State, "one that stayed quick is not tried")
		}()
		offer(handler, 15*time.Second, users)
		<-done
		assert.Equal(t, admission.Limited, routeOf(limiter, "(other)").State)
		offer(handler, 2*time.Minute, users, &traffic{perSecond: 15, path: "/late"})
		assert.Equal(t, admission.Free, routeOf(limiter, "GET /late").State, "one that does not wait in their queue is let go")
	})
}

func TestARouteThatIsOnlyJostledByAnOverloadStaysFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, pool := newLimiter(t, admission.Config{}), workers(8, 40*time.Millisecond)
		var searches atomic.Int64
		offer(limiter.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/quick" {
				time.Sleep(time.Duration(100*searches.Load()) * time.Microsecond)
				return
			}
			searches.Add(1)
			defer searches.Add(-1)
			pool(w, r)
		})), 20*time.Second, &traffic{perSecond: 600, path: "/search"}, &traffic{perSecond: 200, path: "/quick"})
		assert.Equal(t, admission.Free, routeOf(limiter, "GET /quick").State)
	})
}

func TestASlowRouteThatLeavesTheRareOnesAtAnOnsetDoesNotTieThemToIt(t *testing.T) {
	for slow := 100 * time.Millisecond; slow <= time.Second; slow += 50 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			limiter, pool := newLimiter(t, admission.Config{}), workers(8, 40*time.Millisecond)
			handler := limiter.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/search":
					pool(w, r)
				case "/report":
					time.Sleep(slow)
				}
			}))
			offer(handler, 2*time.Second, &traffic{perSecond: 100, path: "/search"})
			rare := &traffic{perSecond: 25, path: "/rare"}
			offer(handler, 8*time.Second, &traffic{perSecond: 600, path: "/search"}, &traffic{perSecond: 30, path: "/report"}, rare)
			assert.Equal(t, admission.Free, routeOf(limiter, "(other)").State, slow)
			assert.Equal(t, rare.sent.Load(), rare.served.Load())
		})
	}
}

func TestAMillionPathsCostBoundedMemory(t *testing.T) {
	limiter := newLimiter(t, admission.Config{})
	handler, response, request := limiter.Middleware(workers(1, 0)), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for i := range int64(1_000_000) {
		if request.URL.Path = "/x" + strconv.FormatInt(i, 36); i > 900_000 && i%4 == 0 {
			request.URL.Path = "/latecomer"
		}
		handler.ServeHTTP(response, request)
	}
	assert.Less(t, heap()-before, int64(2<<20))
	assert.Len(t, limiter.Stats().Routes, 2)
	assert.Equal(t, admission.Free, routeOf(limiter, "GET /latecomer").State, "a busy route still gets a place")
}

func TestRoutesThatShareAPoolShareItsPriorities(t *testing.T) {
	for name, head := range map[string]time.Duration{"from the start": 0, "when the low one comes later": 20 * time.Second} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				handler := newLimiter(t, admission.Config{Classify: func(r *http.Request) admission.Priority {
					return map[string]admission.Priority{"/export": admission.Low}[r.URL.Path]
				}}).Middleware(shop(cachedByPath))
				both := func(length time.Duration) (orders, export *traffic) {
					orders, export = &traffic{perSecond: 160, path: "/orders"}, &traffic{perSecond: 40, path: "/export"}
					offer(handler, length, orders, export)
					return orders, export
				}
				offer(handler, head, &traffic{perSecond: 160, path: "/orders"})
				both(time.Minute)
				orders, export := both(30 * time.Second)
				assert.Less(t, export.success(), 0.2)
				assert.Greater(t, orders.success(), 0.38)
			})
		})
	}
}

func TestAModestRouteKeepsItsShareOfAPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := newLimiter(t, admission.Config{}).Middleware(shop(cachedByPath))
		offer(handler, 10*time.Second, &traffic{perSecond: 200, path: "/search"}, &traffic{perSecond: 200, path: "/cart"})
		search, cart := &traffic{perSecond: 300, path: "/search"}, &traffic{perSecond: 16, path: "/cart"}
		offer(handler, 40*time.Second, search, cart)
		assert.Greater(t, cart.success(), 0.75, "first come, first served would give it a quarter")
	})
}

func TestObservingRefusesNothingAndEstimatesWhatWouldBe(t *testing.T) {
	play := func(config admission.Config, perSecond float64) (stats admission.Stats) {
		synctest.Test(t, func(t *testing.T) {
			limiter := newLimiter(t, config)
			offer(limiter.Middleware(shop(cachedByPath)), 30*time.Second, &traffic{perSecond: perSecond}, &traffic{perSecond: 50, path: "/cached"})
			stats = limiter.Stats()
		})
		return stats
	}
	observed, enforced := play(admission.Config{Observe: true}, 240), play(admission.Config{}, 240)
	assert.Equal(t, observed.Arrived, observed.Admitted)
	assert.Zero(t, observed.QueueAge.P99)
	assert.InEpsilon(t, enforced.Refused.Total(), observed.WouldRefuse[admission.ReasonOverload], 0.15)
	assert.Nil(t, enforced.WouldRefuse)
	assert.Zero(t, play(admission.Config{Observe: true}, 60).WouldRefuse.Total())

	bounds := admission.Config{Observe: true, MaxLimit: 1, Quota: admission.Quota{Limit: 1, Window: time.Hour}, Memory: func() float64 { return 1 }}
	bounded := play(bounds, 60)
	assert.Equal(t, bounded.Arrived, bounded.Admitted)
	assert.Equal(t, bounded.Arrived-1, bounded.WouldRefuse[admission.ReasonQuota])
	assert.Equal(t, bounded.Arrived, bounded.WouldRefuse[admission.ReasonMemory])
	assert.Empty(t, get(newLimiter(t, bounds).Middleware(workers(1, 0)), "/").Header().Get("RateLimit"), "clients would pace themselves to it")
}
