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

// relay stands between a page and its demos, which it sends requests to in turn, so that a test can meddle.
type relay struct {
	URL   string
	proxy *httputil.ReverseProxy
	// handlers has an http.HandlerFunc for each path that is intercepted.
	handlers sync.Map
}

func newRelay(t *testing.T, demos ...*demoproc.Demo) *relay {
	var turn atomic.Int64
	front := &relay{proxy: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(demos[int(turn.Add(1))%len(demos)].URL, "://")
		},
		ErrorLog: log.New(io.Discard, "", 0), // Every superseded search would be logged.
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler, ok := front.handlers.Load(r.URL.Path); ok {
			handler.(http.HandlerFunc)(w, r)
		} else {
			front.proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	front.URL = server.URL
	return front
}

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
