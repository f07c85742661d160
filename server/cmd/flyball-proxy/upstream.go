package main

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/flyball/flyball/server/internal/problem"
)

// failureInterval is the least time between two lines about failed requests.
const failureInterval = 10 * time.Second

var (
	unanswered = problem.Problem{Status: http.StatusBadGateway, Reason: "upstream", Detail: "The service gave no answer. It may have applied the request."}
	badBody    = problem.Problem{Status: http.StatusBadRequest, Detail: "The request's body is malformed or cut short."}
)

// upstream passes requests to the service, as nearly unchanged as it can.
type upstream struct {
	*transport
	target   url.URL
	proxy    httputil.ReverseProxy
	logger   *slog.Logger
	failures rate.Sometimes
}

func newUpstream(target *url.URL, logger *slog.Logger) *upstream {
	u := &upstream{transport: newTransport(target, logger), target: *target, logger: logger, failures: rate.Sometimes{Interval: failureInterval}}
	if u.onlyH2C {
		u.target.Scheme = "http"
	}
	u.proxy = httputil.ReverseProxy{
		Rewrite:      u.rewrite,
		Transport:    u.transport,
		BufferPool:   new(buffers),
		ErrorHandler: u.fail,
		ErrorLog:     slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	return u
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := newRelay(w, r)
	u.proxy.ServeHTTP(x, r.WithContext(x))
}

// rewrite undoes what ReverseProxy would change.
func (u *upstream) rewrite(r *httputil.ProxyRequest) {
	in, out := r.In, r.Out
	out.URL.RawQuery = in.URL.RawQuery
	r.SetURL(&u.target)
	out.Host = in.Host
	// A path with a character that should have been escaped would be spelt anew, and its "%2F" become "/".
	if raw := in.URL.RawPath; raw != "" && !strings.HasPrefix(raw, "//") {
		out.URL.Opaque = strings.TrimSuffix(u.target.EscapedPath(), "/") + raw
	}
	out.Trailer = in.Trailer // The values come after the body, too late for a copy.
	for _, name := range [...]string{"Forwarded", forwardedFor, "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := in.Header[name]; values != nil {
			out.Header[name] = values
		}
	}
	// This upgrade would be a tunnel for any number of requests, past admission. A client carries on without it.
	if strings.Contains(strings.ToLower(out.Header.Get("Upgrade")), "h2c") {
		out.Header.Del("Upgrade")
		out.Header.Del("Connection")
	}
}

func (u *upstream) fail(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case w.(*relay).body.broken.Load():
		badBody.Write(w)
	case neverSent(err):
		unreachable.Write(w)
	default:
		if r.Context().Err() == nil {
			u.failures.Do(func() { u.logger.Warn("proxy: the upstream gave no answer", "error", err) })
		}
		unanswered.Write(w)
	}
}

func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// buffers saves ReverseProxy an allocation for each response. At twice its own size, a large body takes fewer system calls.
type buffers struct{ pool sync.Pool }

type buffer = [64 << 10]byte

func (b *buffers) Get() []byte {
	if spare, ok := b.pool.Get().(*buffer); ok {
		return spare[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(spare []byte) { b.pool.Put((*buffer)(spare)) }
