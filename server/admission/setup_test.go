package admission_test

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flyball/flyball/server/admission"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var trafficSeed = flag.Uint64("seed", 1, "of the traffic; every test must pass with any")

var silent = slog.New(slog.DiscardHandler)

// newLimiter returns a limiter that is silent and, unless config says otherwise, blind to this machine's load.
func newLimiter(t *testing.T, config admission.Config) *admission.Limiter {
	t.Helper()
	if config.Logger == nil {
		config.Logger = silent
	}
	if config.CPU == nil {
		config.CPU = func() time.Duration { return 0 }
	}
	limiter, err := admission.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, limiter.Close()) })
	return limiter
}

func hold(t *testing.T, limiter *admission.Limiter) *admission.Permit {
	t.Helper()
	permit, err := limiter.Acquire(t.Context())
	require.NoError(t, err)
	return &permit
}

// reasonOf is a refusal's reason, or "" for any other outcome.
func reasonOf(err error) admission.Reason {
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		return refusal.Reason
	}
	return ""
}

// enqueue starts a request in a bubble, and returns once it is waiting or done.
func enqueue(ctx context.Context, limiter *admission.Limiter, caller admission.Caller, work func()) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		permit, err := limiter.AcquireFor(ctx, caller)
		if err == nil && work != nil {
			work()
		}
		permit.Release()
		outcome <- err
	}()
	synctest.Wait()
	return outcome
}

// get serves one request. fields are pairs of name and value.
func get(handler http.Handler, path string, fields ...string) *httptest.ResponseRecorder {
	request := (&http.Request{Method: http.MethodGet, Header: http.Header{}}).WithContext(context.Background())
	request.URL, _ = new(url.URL).Parse(path)
	for i := 0; i < len(fields); i += 2 {
		request.Header.Add(fields[i], fields[i+1])
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

// workers is a handler with a fixed capacity and an unbounded queue.
func workers(count int, service time.Duration) http.HandlerFunc {
	free := make(chan struct{}, count)
	return func(http.ResponseWriter, *http.Request) {
		free <- struct{}{}
		time.Sleep(service)
		<-free
	}
}

// routeOf returns a route's state, which is the zero RouteStats unless it is busy.
func routeOf(limiter *admission.Limiter, name string) admission.RouteStats {
	for _, route := range limiter.Stats().Routes {
		if route.Route == name {
			return route
		}
	}
	return admission.RouteStats{}
}

// levelOf is the level on the answer to one request.
func levelOf(handler http.Handler, path string) float64 {
	level, _ := strconv.ParseFloat(strings.TrimPrefix(get(handler, path).Header().Get("Backpressure"), "level="), 64)
	return level
}

// traffic is Poisson arrivals of one kind of request.
type traffic struct {
	perSecond float64
	path      string
	fields    []string

	sent, served atomic.Int64
}

func (f *traffic) success() float64 { return float64(f.served.Load()) / float64(f.sent.Load()) }

// offer plays the traffic against handler, and returns when all has ended.
func offer(handler http.Handler, length time.Duration, flows ...*traffic) {
	var group sync.WaitGroup
	for i, flow := range flows {
		group.Go(func() {
			random := rand.New(rand.NewPCG(*trafficSeed, uint64(i)))
			for end := time.Now().Add(length); time.Now().Before(end); {
				flow.sent.Add(1)
				group.Go(func() {
					if get(handler, flow.path, flow.fields...).Code == http.StatusOK {
						flow.served.Add(1)
					}
				})
				time.Sleep(time.Duration(random.ExpFloat64() / flow.perSecond * float64(time.Second)))
			}
		})
	}
	group.Wait()
}
