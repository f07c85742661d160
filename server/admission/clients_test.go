package admission_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

// network is a slow one that clients share: a queue that grows with their number, and is not the server's.
type network struct {
	http.ResponseWriter
	transfer http.HandlerFunc
}

func (n network) Write(data []byte) (int, error) {
	n.transfer(nil, nil)
	return len(data), nil
}

func (n network) Read([]byte) (int, error) {
	n.transfer(nil, nil)
	return 0, io.EOF
}

func TestWaitingForClientsIsNotLatency(t *testing.T) {
	large := strings.Repeat("a", 10_000)
	for name, transfer := range map[string]http.HandlerFunc{
		"upload":   func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) },
		"download": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(large)) },
		"string":   func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, large) },
		"file":     func(w http.ResponseWriter, _ *http.Request) { _, _ = io.CopyN(w, strings.NewReader(large), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limiter, shared := newLimiter(t, admission.Config{}), workers(2, 50*time.Millisecond)
				limited := limiter.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					time.Sleep(2 * time.Millisecond)
					transfer(w, r)
					time.Sleep(3 * time.Millisecond)
				}))
				flow := &traffic{perSecond: 100, path: "/file"}
				offer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					r.Body = io.NopCloser(network{transfer: shared})
					limited.ServeHTTP(network{w, shared}, r)
				}), 20*time.Second, flow)
				assert.Equal(t, flow.sent.Load(), flow.served.Load())
				assert.InEpsilon(t, 5*time.Millisecond, routeOf(limiter, "GET /file").Latency, 0.01)
			})
		})
	}
}

func TestSlowClientsHoldNoSlotOfALimitedRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := workers(4, 50*time.Millisecond)
		handler := newLimiter(t, admission.Config{}).Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			pool(w, r)
			_, _ = w.Write(make([]byte, 10_000))
		}))
		offer(handler, 10*time.Second, &traffic{perSecond: 240})
		quick, slow := &traffic{perSecond: 200}, &traffic{perSecond: 40, fields: []string{"Slow", "1"}}
		offer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Slow") != "" {
				w = network{w, workers(1, 20*time.Second)}
			}
			handler.ServeHTTP(w, r)
		}), 20*time.Second, quick, slow)
		assert.Greater(t, quick.served.Load()+slow.served.Load(), int64(0.9*80*20))
	})
}

func TestWriterKeepsEveryInterface(t *testing.T) {
	type notifier interface{ CloseNotify() <-chan bool }
	gone := make(chan struct{})
	server := httptest.NewServer(newLimiter(t, admission.Config{}).Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, kind := range []any{(*http.Flusher)(nil), (*http.Hijacker)(nil), (*io.ReaderFrom)(nil), (*io.StringWriter)(nil)} {
			assert.Implements(t, kind, w)
		}
		assert.ErrorIs(t, w.(http.Pusher).Push("/a", nil), http.ErrNotSupported)
		assert.NoError(t, w.(interface{ EnableFullDuplex() error }).EnableFullDuplex())
		w.(http.Flusher).Flush()
		<-w.(notifier).CloseNotify()
		close(gone)
	})))
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	<-gone
}

func TestForgedPreflightsAreBoundedAndRealOnesAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran int
		handler := newLimiter(t, admission.Config{ClientKey: byAccount, Quota: admission.Quota{Limit: 1, Window: time.Hour}}).
			Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { ran++ }))
		send := func(method, peer, field, value string) int {
			request, response := httptest.NewRequest(method, "/", nil), httptest.NewRecorder()
			request.RemoteAddr = peer
			request.Header.Set("Origin", "https://app.example")
			request.Header.Set(field, value)
			handler.ServeHTTP(response, request)
			return response.Code
		}
		preflight := func(peer string) int { return send(http.MethodOptions, peer, "Access-Control-Request-Method", "PUT") }
		for range 100 {
			preflight("192.0.2.1:1")
			send(http.MethodPut, "192.0.2.1:1", "Account", "forger")
		}
		assert.Equal(t, 35, ran, "the allowance, the one request of the quota, and the two that this earns")

		for i := range 500 { // Behind a proxy, all have one address, and a preflight has no credentials.
			require.Equal(t, http.StatusOK, preflight("192.0.2.2:1"), i)
			require.Equal(t, http.StatusOK, send(http.MethodPut, "192.0.2.2:1", "Account", strings.Repeat("a", i+1)), i)
		}
	})
}

func TestPreflightsAreARouteLikeAnyOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{})
		limited := limiter.Middleware(workers(4, 50*time.Millisecond))
		offer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Method = http.MethodOptions
			limited.ServeHTTP(w, r)
		}), 10*time.Second, &traffic{perSecond: 240, path: "/", fields: []string{"Access-Control-Request-Method", "PUT"}})
		assert.Positive(t, routeOf(limiter, "OPTIONS /").Refused)
	})
}

// The handlers never block, so no limit on concurrency would ever hold one back.
func TestAQueueForTheCPUMovesIntoTheLimiterAndABurstIsServed(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	limiter, err := admission.New(admission.Config{Logger: silent, MaxWait: time.Hour})
	require.NoError(t, err)
	var queued atomic.Bool
	handler := limiter.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		for began := time.Now(); time.Since(began) < time.Millisecond; {
		}
		if stats := limiter.Stats(); stats.Queued > 0 && stats.Limit > 1000 {
			queued.Store(true)
		}
	}))
	// On a busy machine it may rightly blame other work, so it has several chances.
	for began := time.Now(); !queued.Load() && time.Since(began) < 2*time.Minute; {
		var group sync.WaitGroup
		for range 500 {
			group.Go(func() { assert.Equal(t, http.StatusOK, get(handler, "/").Code) })
		}
		group.Wait()
	}
	assert.True(t, queued.Load())
	require.NoError(t, limiter.Shutdown(t.Context()))
}
