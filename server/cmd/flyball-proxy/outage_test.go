package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAServiceThatIsDownGets502AndSpendsNoQuota(t *testing.T) {
	g := start(t, "--quota 3/1h --cors *", serveNothing)
	g.service.Close()
	for range 20 {
		response, body := g.ask("POST /", "Origin: https://app.example")
		require.Equal(t, http.StatusBadGateway, response.StatusCode)
		assert.Equal(t, "application/problem+json", response.Header.Get("Content-Type"))
		assert.Equal(t, "*", response.Header.Get("Access-Control-Allow-Origin"))
		assert.JSONEq(t, `{"type":"about:blank","title":"Bad Gateway","status":502,"reason":"upstream","detail":"The service could not be reached."}`, body)
	}
	assert.Equal(t, 1, strings.Count(g.logged(), "\n"))
	assert.Contains(t, g.logged(), "the upstream is down")
}

func TestARouteThatHangsUpFailsAloneAndItsWriteIsNotRepeated(t *testing.T) {
	var writes atomic.Int64
	g := start(t, "", func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			writes.Add(1)
			panic(http.ErrAbortHandler)
		}
	})
	for range 20 {
		require.Equal(t, http.StatusOK, g.status())
		response, body := g.ask("POST /orders?token=secret")
		require.Equal(t, http.StatusBadGateway, response.StatusCode)
		assert.Contains(t, body, "may have applied")
	}
	assert.EqualValues(t, 20, writes.Load())
	assert.Less(t, strings.Count(g.logged(), "gave no answer"), 5)
	assert.NotContains(t, g.logged(), "secret")
}

func TestAReadThatHangsUpIsRepeatedOnceAndNotOnEveryIdleConnection(t *testing.T) {
	const idle = 10
	var reads atomic.Int64
	var together sync.WaitGroup
	g := start(t, "", func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/crash" {
			reads.Add(1)
			panic(http.ErrAbortHandler)
		}
		together.Done()
		together.Wait()
	})
	for try := 0; try < 5 && reads.Load() < 2; try++ { // On a stalled machine, the idle connections may have gone.
		reads.Store(0)
		together.Add(idle)
		g.askTogether(idle)
		response, _ := g.ask("GET /crash")
		assert.Equal(t, http.StatusBadGateway, response.StatusCode)
	}
	assert.EqualValues(t, 2, reads.Load())
}

func TestAnAnswerOnAKeptConnectionEndsAnOutage(t *testing.T) {
	target, err := url.Parse(startService(t, http.HandlerFunc(serveNothing)).URL)
	require.NoError(t, err)
	u := newUpstream(target, slog.New(slog.DiscardHandler))
	for range 2 {
		u.outage.down.Store(true)
		u.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
		assert.False(t, u.outage.down.Load())
	}
}

// unplugged is an outage whose connections time out until it is plugged in.
func unplugged() (o *outage, plugged *atomic.Bool, dials *atomic.Int64) {
	o, plugged, dials = newUpstream(&url.URL{}, slog.New(slog.DiscardHandler)).outage, new(atomic.Bool), new(atomic.Int64)
	o.connect = func(ctx context.Context, _, _ string) (net.Conn, error) {
		if dials.Add(1); plugged.Load() {
			conn, _ := net.Pipe()
			return conn, nil
		}
		time.Sleep(dialTimeout)
		return nil, errors.Join(ctx.Err(), errors.New("timeout"))
	}
	return o, plugged, dials
}

func TestRequestsShareOneTryAndTheFirstAfterAnOutagePasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, plugged, dials := unplugged()
		status := func() int {
			response := httptest.NewRecorder()
			o.guard(http.HandlerFunc(serveNothing)).ServeHTTP(response, nil)
			return response.Code
		}
		_, _ = o.check()
		var group sync.WaitGroup
		for range 100 {
			group.Go(func() { assert.Equal(t, http.StatusBadGateway, status()) })
		}
		group.Wait()
		assert.EqualValues(t, 2, dials.Load())
		plugged.Store(true)
		assert.Equal(t, http.StatusOK, status())
	})
}

func TestAFailedConnectionIsNoOutageIfOthersAreAnsweredOrItWasCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, _, _ := unplugged()
		time.AfterFunc(time.Second, o.answered)
		_, _ = o.check()
		assert.False(t, o.down.Load())

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, _ = o.dial(ctx)
		assert.False(t, o.down.Load())
	})
}
