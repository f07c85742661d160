package main

import (
	"cmp"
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

const (
	// mostIdle is as many connections as admission lets requests in, so that a steady load never reconnects.
	mostIdle = 10_000
	// upstreamIdleTimeout is under servers' own (Gunicorn's 2 s, Node's 5 s). A POST that is sent on a connection as the
	// server closes it cannot be repeated.
	upstreamIdleTimeout = 1500 * time.Millisecond
	// mostAttempts allows for a connection that the service closed just as it was used.
	mostAttempts = 2
	// continueTimeout is how long a body waits for a service that may not know Expect: 100-continue, as in curl.
	continueTimeout = time.Second
	// failureInterval is the least time between two lines about failed requests.
	failureInterval = 10 * time.Second
)

var (
	errHungUp = errors.New("it closed the connection at each attempt")

	unanswered = problem.Problem{Status: http.StatusBadGateway, Reason: "upstream", Detail: "The service gave no answer. It may have applied the request."}
	badBody    = problem.Problem{Status: http.StatusBadRequest, Detail: "The request's body is malformed or cut short."}
)

// upstream passes requests to the service, as nearly unchanged as it can.
type upstream struct {
	target     url.URL
	proxy      httputil.ReverseProxy
	usual, h2c *http.Transport
	onlyH2C    bool
	outage     *outage
	logger     *slog.Logger
	failures   rate.Sometimes
}

func newUpstream(target *url.URL, logger *slog.Logger) *upstream {
	u := &upstream{target: *target, logger: logger, failures: rate.Sometimes{Interval: failureInterval}}
	u.outage = &outage{
		addr:    net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), defaultPorts[target.Scheme])),
		connect: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		logger:  logger,
	}
	if u.onlyH2C = target.Scheme == "h2c"; u.onlyH2C {
		u.target.Scheme = "http"
	}
	u.usual, u.h2c = u.newTransport(), u.newTransport()
	u.h2c.Protocols = new(http.Protocols)
	u.h2c.Protocols.SetUnencryptedHTTP2(true)
	u.proxy = httputil.ReverseProxy{
		Rewrite:      u.rewrite,
		Transport:    u,
		BufferPool:   new(buffers),
		ErrorHandler: u.fail,
		ErrorLog:     slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	return u
}

func (u *upstream) newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  countAttempt,
		DialContext:            u.outage.dial,
		TLSHandshakeTimeout:    dialTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true, // or it would ask for gzip, and unpack it
		MaxIdleConnsPerHost:    mostIdle,
		IdleConnTimeout:        upstreamIdleTimeout,
		ExpectContinueTimeout:  continueTimeout,
		MaxResponseHeaderBytes: http.DefaultMaxHeaderBytes,
	}
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := newRelay(w, r)
	u.proxy.ServeHTTP(x, r.WithContext(x))
}

// countAttempt is the one hook that Transport calls for each attempt. It repeats a safe request for as long as it
// fails on a connection that was idle, so one that crashes its worker would go down every connection in the pool.
func countAttempt(r *http.Request) (*url.URL, error) {
	x := r.Context().Value(relayKey{}).(*relay)
	if x.attempts++; x.attempts > mostAttempts {
		return nil, errHungUp
	}
	return nil, nil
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

// RoundTrip picks the protocol. Without TLS there is no negotiation, but gRPC is always HTTP/2 and an upgrade never.
func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	transport := u.usual
	if u.target.Scheme == "http" && r.Header["Upgrade"] == nil && (u.onlyH2C || isGRPC(r)) {
		transport = u.h2c
	}
	response, err := transport.RoundTrip(r)
	if err == nil {
		u.outage.answered()
	}
	return response, err
}

func isGRPC(r *http.Request) bool {
	kind := strings.ToLower(r.Header.Get("Content-Type"))
	return r.ProtoMajor == 2 && strings.HasPrefix(kind, "application/grpc") && !strings.HasPrefix(kind, "application/grpc-web")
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
