package main

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/failsafe-go/failsafe-go/bulkhead"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/platinummonkey/go-concurrency-limits/core"
	limitshttp "github.com/platinummonkey/go-concurrency-limits/http"
	"github.com/platinummonkey/go-concurrency-limits/limit"

	"github.com/flyball/flyball/e2e/bench/internal/peers"
	"github.com/flyball/flyball/server/admission"
)

const roomy = 5000

var rows = []row{
	{name: "Acquire and release", goroutines: 1, most: 1, allocFree: true,
		contenders: [3]contender{acquireFlyball(0), acquireFailsafe(0, 0), acquireLimits(0, 0)}},
	{name: "The same, 1,000 held", goroutines: 1,
		contenders: [3]contender{acquireFlyball(1000), acquireFailsafe(roomy, 1000), acquireLimits(roomy, 1000)}},
	{name: "The same, 64 goroutines", goroutines: 64,
		contenders: [3]contender{acquireFlyball(0), acquireFailsafe(roomy, 0), acquireLimits(roomy, 0)}},
	{name: "With a client key, 100 clients", goroutines: 1,
		contenders: [3]contender{keyed(100, admission.Quota{}), acquireFailsafe(0, 0), acquireLimits(0, 0)}},
	{name: "With a client key, 100,000 clients", goroutines: 1, contenders: [3]contender{keyed(100_000, admission.Quota{})}},
	{name: "With a quota, 100 clients", goroutines: 1, contenders: [3]contender{keyed(100, generous)}},
	{name: "With a quota, 100,000 clients", goroutines: 1, contenders: [3]contender{keyed(100_000, generous)}},
	{name: "Middleware, admitting", goroutines: 1, most: 0.5,
		contenders: [3]contender{admitFlyball, admitFailsafe(0), admitLimits(0)}},
	{name: "The same, 64 goroutines", goroutines: 64,
		contenders: [3]contender{admitFlyball, admitFailsafe(roomy), admitLimits(roomy)}},
	{name: "The same, a million paths", goroutines: 1, contenders: [3]contender{admitPaths(slugs)}},
	{name: "The same, a path of 100 segments", goroutines: 1, contenders: [3]contender{admitPaths(func() []string { return []string{strings.Repeat("/folder", 100)} })}},
	{name: "The same, observing", goroutines: 1, contenders: [3]contender{admitObserving}},
	{name: "Middleware, refusing", goroutines: 1, most: 1, contenders: [3]contender{refuseFlyball, refuseFailsafe, refuseLimits}},
	{name: "The same, 64 goroutines", goroutines: 64, contenders: [3]contender{refuseFlyball, refuseFailsafe, refuseLimits}},
	{name: "Bulkhead", goroutines: 1, contenders: [3]contender{bulkheadFlyball(func() {}), bulkheadFailsafe(func() {})}},
	{name: "The same, 64 goroutines that yield, and so queue for 4 slots", goroutines: 64,
		contenders: [3]contender{bulkheadFlyball(runtime.Gosched), bulkheadFailsafe(runtime.Gosched)}},
}

var (
	background = context.Background()
	silent     = slog.New(slog.DiscardHandler)
	generous   = admission.Quota{Limit: 1_000_000, Window: time.Second}
	answer     = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
)

// must stops the run where a limiter did not do what its row says it does.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func shared(call func()) (func() func(), func()) { return func() func() { return call }, func() {} }

func flyball(config admission.Config) *admission.Limiter {
	config.Logger = silent
	return must(admission.New(config))
}

// failsafe and concurrencyLimits pin the limit, or with 0 leave the defaults.
func failsafe(pinned uint) adaptivelimiter.AdaptiveLimiter[*http.Response] {
	if pinned == 0 {
		return peers.Failsafe[*http.Response]()
	}
	return adaptivelimiter.NewBuilder[*http.Response]().WithLimits(pinned, pinned, pinned).Build()
}

func concurrencyLimits(pinned int) core.Limiter {
	if pinned == 0 {
		return peers.Vegas()
	}
	return peers.ConcurrencyLimits(limit.NewFixedLimit("bench", pinned, core.EmptyMetricRegistryInstance))
}

func acquireFlyball(held int) contender {
	return func() (func() func(), func()) {
		limiter := flyball(admission.Config{})
		call := func() {
			permit := must(limiter.Acquire(background))
			permit.Release()
		}
		for range held {
			must(limiter.Acquire(background))
		}
		return shared(call)
	}
}

func acquireFailsafe(pinned uint, held int) contender {
	return func() (func() func(), func()) {
		limiter := failsafe(pinned)
		for range held {
			must(limiter.AcquirePermit(background))
		}
		return shared(func() { must(limiter.AcquirePermit(background)).Record() })
	}
}

func acquireLimits(pinned, held int) contender {
	return func() (func() func(), func()) {
		limiter := concurrencyLimits(pinned)
		for range held {
			limiter.Acquire(background)
		}
		return shared(func() {
			listener, _ := limiter.Acquire(background)
			listener.OnSuccess()
		})
	}
}

func keyed(clients int, quota admission.Quota) contender {
	return func() (func() func(), func()) {
		limiter, keys, next := flyball(admission.Config{Quota: quota}), make([]string, clients), 0
		call := func() {
			next = (next + 1) % clients
			permit := must(limiter.AcquireFor(background, admission.Caller{Client: keys[next]}))
			permit.Release()
		}
		for i := range keys {
			keys[i] = "account-" + strconv.Itoa(i)
		}
		for range keys {
			call()
		}
		return shared(call)
	}
}

// sink is a ResponseWriter that keeps only the status.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header            { return s.header }
func (s *sink) Write(data []byte) (int, error) { return len(data), nil }
func (s *sink) WriteHeader(status int)         { s.status = status }

func serve(handler http.Handler, admitted bool) func() func() {
	return func() func() {
		w, r := &sink{header: http.Header{}}, httptest.NewRequest(http.MethodGet, "/api/search?q=a", nil)
		return func() {
			clear(w.header)
			if handler.ServeHTTP(w, r); (w.status == http.StatusOK) != admitted {
				panic("unexpected status " + strconv.Itoa(w.status))
			}
		}
	}
}

func admitFlyball() (func() func(), func()) {
	return serve(flyball(admission.Config{}).Middleware(answer), true), func() {}
}

func admitObserving() (func() func(), func()) {
	return serve(flyball(admission.Config{Observe: true}).Middleware(answer), true), func() {}
}

var slugs = sync.OnceValue(func() (paths []string) {
	for i := range 1_000_000 {
		paths = append(paths, "/users/x"+strconv.FormatInt(int64(i), 36))
	}
	return paths
})

func admitPaths(list func() []string) contender {
	return func() (func() func(), func()) {
		limited, paths, next := flyball(admission.Config{}).Middleware(answer), list(), 0
		return serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.URL.Path, next = paths[next], (next+1)%len(paths)
			limited.ServeHTTP(w, r)
		}), true), func() {}
	}
}

func admitFailsafe(pinned uint) contender {
	return func() (func() func(), func()) {
		return serve(failsafehttp.NewHandler(answer, failsafe(pinned)), true), func() {}
	}
}

func admitLimits(pinned int) contender {
	return func() (func() func(), func()) {
		return serve(limitshttp.NewServerMiddleware(limitshttp.WithLimiter(concurrencyLimits(pinned)))(answer), true), func() {}
	}
}

// refuseFlyball fills the one slot, and waits until the limiter has given up on it and refuses at once.
func refuseFlyball() (func() func(), func()) {
	limiter := flyball(admission.Config{MaxLimit: 1, MaxWait: 10 * time.Millisecond})
	permit := must(limiter.Acquire(background))
	call := serve(limiter.Middleware(answer), false)()
	for took := time.Second; took > time.Millisecond; {
		began := time.Now()
		call()
		took = time.Since(began)
	}
	return serve(limiter.Middleware(answer), false), permit.Discard
}

func refuseFailsafe() (func() func(), func()) {
	limiter := failsafe(1)
	permit := must(limiter.AcquirePermit(background))
	return serve(failsafehttp.NewHandler(answer, limiter), false), permit.Drop
}

func refuseLimits() (func() func(), func()) {
	limiter := concurrencyLimits(1)
	listener, _ := limiter.Acquire(background)
	return serve(limitshttp.NewServerMiddleware(limitshttp.WithLimiter(limiter))(answer), false), listener.OnIgnore
}

func bulkheadFlyball(work func()) contender {
	return func() (func() func(), func()) {
		pool := must(admission.NewBulkhead(admission.BulkheadConfig{Limit: 4, Logger: silent}))
		return shared(func() {
			permit := must(pool.Acquire(background))
			work()
			permit.Release()
		})
	}
}

func bulkheadFailsafe(work func()) contender {
	return func() (func() func(), func()) {
		pool := bulkhead.New[any](4)
		return shared(func() {
			must(0, pool.AcquirePermit(background))
			work()
			pool.ReleasePermit()
		})
	}
}
