package demo

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

// relay stands between a page and its demos, which it sends requests to in turn, so that a test can meddle. Its address
// outlasts their processes.
type relay struct {
	*httptest.Server
	proxy *httputil.ReverseProxy
	demos atomic.Pointer[[]*demoproc.Demo]
	// handlers has an http.HandlerFunc for each path that is intercepted.
	handlers sync.Map
	// cut drops each request that begins while it is set.
	cut atomic.Bool
	// frozen is held while nothing passes.
	frozen sync.RWMutex
}

func newRelay(t *testing.T, demos ...*demoproc.Demo) *relay {
	var turn atomic.Int64
	front := &relay{}
	front.sendTo(demos...)
	front.proxy = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			demos := *front.demos.Load()
			r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(demos[int(turn.Add(1))%len(demos)].URL, "://")
		},
		ErrorLog:     log.New(io.Discard, "", 0), // Every superseded search would be logged.
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, _ error) { hangUp(w, r) },
	}
	front.Server = httptest.NewServer(front)
	t.Cleanup(front.Close)
	return front
}

func (f *relay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.cut.Load() {
		hangUp(w, r)
	}
	f.pass()
	if handler, ok := f.handlers.Load(r.URL.Path); ok {
		handler.(http.HandlerFunc)(w, r)
	} else {
		f.proxy.ServeHTTP(relayWriter{w, f}, r)
	}
}

func (f *relay) sendTo(demos ...*demoproc.Demo) { f.demos.Store(&demos) }

// demo is the first of its demos.
func (f *relay) demo() *demoproc.Demo { return (*f.demos.Load())[0] }

// freeze keeps every connection open and silent, as a stopped process does.
func (f *relay) freeze(t *testing.T) (thaw func()) {
	f.frozen.Lock()
	thaw = sync.OnceFunc(f.frozen.Unlock)
	t.Cleanup(thaw)
	return thaw
}

func (f *relay) pass() {
	f.frozen.RLock()
	defer f.frozen.RUnlock()
}

type relayWriter struct {
	http.ResponseWriter
	relay *relay
}

func (w relayWriter) Write(data []byte) (int, error) {
	w.relay.pass()
	return w.ResponseWriter.Write(data)
}

func (w relayWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// intercept has handler answer the requests for path, until end.
func (f *relay) intercept(path string, handler http.HandlerFunc) (end func()) {
	f.handlers.Store(path, handler)
	return func() { f.handlers.Delete(path) }
}

// hold keeps the requests for path waiting, until release.
func (f *relay) hold(path string) (release func()) {
	released := make(chan struct{})
	end := f.intercept(path, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
			f.proxy.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	return func() {
		end()
		close(released)
	}
}

// hangUp closes the connection without an answer.
func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
