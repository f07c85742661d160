package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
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
	// lastWordTimeout bounds the wait for the answer of a service that has stopped reading.
	lastWordTimeout = time.Second
)

var errHungUp = errors.New("it closed the connection at each attempt")

// transport holds the connections to the service.
type transport struct {
	usual, h2c *http.Transport
	onlyH2C    bool
	outage     *outage
}

func newTransport(target *url.URL, logger *slog.Logger) *transport {
	t := &transport{onlyH2C: target.Scheme == "h2c", outage: &outage{
		addr:    net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), defaultPorts[target.Scheme])),
		connect: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		logger:  logger,
	}}
	t.usual, t.h2c = t.newPool(), t.newPool()
	t.h2c.Protocols = new(http.Protocols)
	t.h2c.Protocols.SetUnencryptedHTTP2(true)
	return t
}

func (t *transport) newPool() *http.Transport {
	return &http.Transport{
		Proxy:                  countAttempt,
		DialContext:            t.dial,
		TLSHandshakeTimeout:    dialTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true, // or it would ask for gzip, and unpack it
		MaxIdleConnsPerHost:    mostIdle,
		IdleConnTimeout:        upstreamIdleTimeout,
		ExpectContinueTimeout:  continueTimeout,
		MaxResponseHeaderBytes: http.DefaultMaxHeaderBytes,
	}
}

// RoundTrip picks the protocol. Without TLS there is no negotiation, but gRPC is always HTTP/2 and an upgrade never.
func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	pool := t.usual
	if r.URL.Scheme == "http" && r.Header["Upgrade"] == nil && (t.onlyH2C || isGRPC(r)) {
		pool = t.h2c
	}
	response, err := pool.RoundTrip(r)
	if err == nil {
		t.outage.answered()
	}
	return response, err
}

func isGRPC(r *http.Request) bool {
	kind := strings.ToLower(r.Header.Get("Content-Type"))
	return r.ProtoMajor == 2 && strings.HasPrefix(kind, "application/grpc") && !strings.HasPrefix(kind, "application/grpc-web")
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

func (t *transport) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := t.outage.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &patientConn{Conn: conn}
	c.open, c.close = context.WithCancel(context.Background())
	return c, nil
}

// patientConn holds back the error of a write. A service that refuses an upload answers and hangs up, and Transport
// would report whichever of the two it noticed first.
type patientConn struct {
	net.Conn
	open  context.Context
	close context.CancelFunc
}

func (c *patientConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if err != nil {
		select {
		case <-c.open.Done():
		case <-time.After(lastWordTimeout):
		}
	}
	return n, err
}

func (c *patientConn) Close() error {
	c.close()
	return c.Conn.Close()
}
