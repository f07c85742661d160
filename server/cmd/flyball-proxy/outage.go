package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/flyball/flyball/server/internal/problem"
)

// dialTimeout leaves TCP three tries.
const dialTimeout = 5 * time.Second

var unreachable = problem.Problem{Status: http.StatusBadGateway, Reason: "upstream", Detail: "The service could not be reached."}

// outage knows whether the service is down: a connection to it has failed, and it has answered nothing meanwhile.
type outage struct {
	addr    string
	connect func(ctx context.Context, network, addr string) (net.Conn, error)
	logger  *slog.Logger

	down    atomic.Bool
	answers atomic.Uint64
	checks  singleflight.Group
}

func (o *outage) dial(ctx context.Context) (net.Conn, error) {
	answers := o.answers.Load()
	conn, err := o.connect(ctx, "tcp", o.addr)
	if err == nil {
		o.end()
	} else if ctx.Err() == nil && o.answers.Load() == answers && !o.down.Swap(true) {
		o.logger.Error("proxy: the upstream is down", "error", err)
	}
	return conn, err
}

func (o *outage) answered() {
	o.answers.Add(1)
	o.end()
}

func (o *outage) end() {
	if o.down.CompareAndSwap(true, false) {
		o.logger.Info("proxy: the upstream is back")
	}
}

// guard keeps requests from admission while the service is down, where they would spend their quota, pass for a
// queue, and be told 429. Each first tries to connect, or joins a try, so none fails once the service is back.
func (o *outage) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if o.down.Load() {
			if _, _, _ = o.checks.Do("", o.check); o.down.Load() {
				unreachable.Write(w)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (o *outage) check() (any, error) {
	conn, err := o.dial(context.Background())
	if err != nil {
		return nil, err
	}
	return nil, conn.Close()
}
