package admission_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

func TestLevelIsOnEveryKindOfResponse(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"empty":  func(http.ResponseWriter, *http.Request) {},
		"status": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) },
		"bytes":  func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("a")) },
		"string": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a") },
		"copy":   func(w http.ResponseWriter, _ *http.Request) { _, _ = io.CopyN(w, strings.NewReader("a"), 1) },
		"flush":  func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush() },
	} {
		for _, path := range []string{"/", "/healthz"} {
			response := get(newLimiter(t, admission.Config{}).Middleware(handler), path).Result()
			assert.Equal(t, []string{"level=0.00"}, response.Header["Backpressure"], name)
		}
	}
}

func TestOuterHandlersSeeTheRoute(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("GET /cities/{id}", workers(1, 0))
	request := httptest.NewRequest(http.MethodGet, "/cities/7", nil)
	newLimiter(t, admission.Config{}).Middleware(mux).ServeHTTP(httptest.NewRecorder(), request)
	assert.Equal(t, "GET /cities/{id}", request.Pattern)
}

func TestOddRequestsLoseNoPermitAndSpoilNoBaseline(t *testing.T) {
	stream := func(contentType string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for range 6 {
				w.(http.Flusher).Flush()
				time.Sleep(10 * time.Minute)
			}
		}
	}
	for name, odd := range map[string]http.HandlerFunc{
		"panic":        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cancelled":    func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"quick error":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"refused":      (&admission.Refusal{}).ServeHTTP,
		"event stream": stream("text/event-stream"),
		"other stream": stream("application/x-ndjson"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limiter := newLimiter(t, admission.Config{})
				usual, steady := limiter.Middleware(workers(4, 50*time.Millisecond)), &traffic{perSecond: 20}
				offer(usual, 3*time.Second, steady)
				var odds sync.WaitGroup
				for range 30 {
					odds.Go(func() {
						defer func() { _ = recover() }()
						ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
						defer cancel()
						limiter.Middleware(odd).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
					})
				}
				offer(usual, 12*time.Second, steady)
				assert.InDelta(t, 1, steady.success(), 0.001)
				assert.Zero(t, limiter.Stats().InFlight)
				odds.Wait()
				offer(usual, time.Second, steady)
				stats := limiter.Stats()
				assert.Equal(t, stats.Admitted, stats.Completed)
				assert.InEpsilon(t, 50*time.Millisecond, stats.Latency, 0.1)
				assert.Less(t, stats.Level, 0.3)
			})
		})
	}
}

func TestHijackAndFlushWorkOverSockets(t *testing.T) {
	limiter, finish := newLimiter(t, admission.Config{MaxLimit: 1, MaxWait: time.Minute}), make(chan struct{})
	server := httptest.NewServer(limiter.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute)))
		if r.URL.Path == "/flush" {
			_, _ = io.WriteString(w, "hi")
			w.(http.Flusher).Flush()
		} else if conn, _, err := w.(http.Hijacker).Hijack(); assert.NoError(t, err) {
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhi")
		}
		<-finish
	})))
	defer server.Close()
	for _, path := range []string{"/flush", "/hijack", "/flush", "/hijack"} {
		response, err := server.Client().Get(server.URL + path)
		require.NoError(t, err)
		defer response.Body.Close()
		greeting, err := io.ReadAll(io.LimitReader(response.Body, 2))
		require.NoError(t, err)
		assert.Equal(t, "hi", string(greeting), "each begins while the last is open, on one slot")
	}
	close(finish)
	require.NoError(t, limiter.Shutdown(t.Context()))
}

type upstream struct{ http.Handler }

// RoundTrip answers with a body of unknown length, which a proxy flushes.
func (u upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Backpressure", "level=0.50")
	u.ServeHTTP(recorder, r)
	_, _ = recorder.WriteString("chunk")
	return recorder.Result(), nil
}

func TestProxiedResponsesAreSamples(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{})
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "upstream.example"})
		proxy.Transport = upstream{workers(2, 50*time.Millisecond)}
		handler := limiter.Middleware(proxy)
		first := get(handler, "/")
		assert.True(t, first.Flushed)
		assert.Equal(t, []string{"level=0.50"}, first.Header()["Backpressure"], "the higher level stays")
		offer(handler, 10*time.Second, &traffic{perSecond: 120})
		assert.LessOrEqual(t, limiter.Stats().Limit, 4)
		assert.Greater(t, limiter.Stats().Completed, uint64(370))
	})
}
