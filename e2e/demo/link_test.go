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

// link stands between a page and the demo, at an address that outlasts the demo's process.
type link struct {
	*httptest.Server
	demo atomic.Pointer[demoproc.Demo]
	// cut drops each request that begins while it is set.
	cut atomic.Bool
	// frozen is held while nothing passes.
	frozen sync.RWMutex
}

func newLink(t *testing.T, d *demoproc.Demo) *link {
	l := &link{}
	l.demo.Store(d)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(l.demo.Load().URL, "http://")
		},
		ErrorLog:     log.New(io.Discard, "", 0),
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	l.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.cut.Load() {
			panic(http.ErrAbortHandler)
		}
		l.pass()
		proxy.ServeHTTP(linkWriter{w, l}, r)
	}))
	t.Cleanup(l.Close)
	return l
}

// freeze keeps every connection open and silent, as a stopped process does.
func (l *link) freeze(t *testing.T) (thaw func()) {
	l.frozen.Lock()
	thaw = sync.OnceFunc(l.frozen.Unlock)
	t.Cleanup(thaw)
	return thaw
}

func (l *link) pass() {
	l.frozen.RLock()
	defer l.frozen.RUnlock()
}

type linkWriter struct {
	http.ResponseWriter
	link *link
}

func (w linkWriter) Write(data []byte) (int, error) {
	w.link.pass()
	return w.ResponseWriter.Write(data)
}

func (w linkWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
