package main

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheServiceSeesWhatItWouldWithoutTheProxy(t *testing.T) {
	g := start(t, "", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.Method, r.Host, r.RequestURI)
		_ = r.Header.WriteSubset(w, map[string]bool{"X-Forwarded-For": true, "X-Forwarded-Host": true, "X-Forwarded-Proto": true})
	})
	for _, line := range []string{
		"GET /", "GET /?", "GET /a?b=1;c=2&d=%zz&&a=+%20", "GET /a%2Fb/%7e", "GET /a%2Fb|{c}^", "GET /é", "GET //a//b/../c/.", "GET //a%2Fb",
		"PROPFIND /a/", "DELETE /a;b=c",
	} {
		fields := []string{"Cookie: a=1", "Cookie: b=2", "Authorization: Bearer x", "Under_Score: 1", "Backpressure: priority=low"}
		_, proxied := g.ask(line, fields...)
		assert.Equal(t, readAll(t, open(t, g.service, line, fields...).response().Body), proxied)
	}
}

func TestAnUpstreamsPathComesFirst(t *testing.T) {
	g := start(t, "--upstream http://SERVICE/api/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	for _, target := range []string{"/", "/a?b", "/a%2Fb|c"} {
		_, seen := g.ask("GET " + target)
		assert.Equal(t, "/api"+target, seen)
	}
}

func TestTheClientSeesWhatItWouldWithoutTheProxy(t *testing.T) {
	g := start(t, "", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"], w.Header()["Set-Cookie"] = nil, []string{"a=1", "b=2"}
		w.Header().Set("Date", "Mon, 04 Jan 2027 00:00:00 GMT")
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, "<html>")
	})
	proxied, body := g.ask("GET /")
	assert.Equal(t, http.StatusTooManyRequests, proxied.StatusCode)
	assert.Equal(t, "<html>", body)
	assert.Contains(t, proxied.Header.Get("Backpressure"), "level=")
	proxied.Header.Del("Backpressure")
	assert.Equal(t, open(t, g.service, "GET /").response().Header, proxied.Header)
}

func TestTheServicesOwnQuotaAndHigherLevelAreKept(t *testing.T) {
	response, _ := start(t, "--quota 5/1h", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("RateLimit", `"day";r=9;t=5`)
		w.Header().Set("Backpressure", "level=0.99")
	}).ask("GET /")
	assert.Equal(t, []string{`"day";r=9;t=5`, `"client";r=4;t=720`}, response.Header.Values("RateLimit"))
	assert.Equal(t, []string{"level=0.99"}, response.Header.Values("Backpressure"))
}

func TestAPageGetsTheLevelBesideTheServicesOwnServerTiming(t *testing.T) {
	const theirs = "db;dur=3, cache;desc=hit"
	g := start(t, "", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hinted" {
			w.WriteHeader(http.StatusEarlyHints)
		}
		w.Header().Set("Server-Timing", theirs)
	})
	for _, path := range []string{"/", "/healthz", "/hinted"} {
		c := g.open("GET "+path, "Accept: text/html,*/*;q=0.8")
		response := c.response()
		if response.StatusCode == http.StatusEarlyHints {
			response = c.response()
		}
		timings := response.Header.Values("Server-Timing")
		require.Len(t, timings, 2, path)
		assert.Equal(t, theirs, timings[0], path)
		assert.Regexp(t, `^backpressure;desc="level=[01]\.\d\d"$`, timings[1], path)
	}
	response, _ := g.ask("GET /", "Accept: */*")
	assert.Equal(t, []string{theirs}, response.Header.Values("Server-Timing"))
}

func TestInterimAnswersPassAndCostTheFinalOneNoField(t *testing.T) {
	g := start(t, "--quota 5/1h --cors *", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" { // which spends no quota
			time.Sleep(50 * time.Millisecond)
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusContinue) // The client has had one.
		w.Header().Set("Link", "</a.css>; rel=preload")
		w.WriteHeader(http.StatusEarlyHints)
		_, _ = w.Write(body)
	})
	fields := []string{"Origin: https://app.example", "Expect: 100-continue", "Content-Length: 5"}
	c := g.open("POST /", fields...)
	require.Equal(t, http.StatusContinue, c.response().StatusCode)
	c.send("hello")
	assert.Equal(t, http.Header{"Link": {"</a.css>; rel=preload"}}, c.response().Header)
	final := c.response()
	assert.Equal(t, "hello", readAll(t, final.Body))
	assert.False(t, final.Close)
	for _, name := range []string{"RateLimit", "Backpressure", "Access-Control-Allow-Origin"} {
		assert.Len(t, final.Header.Values(name), 1, name)
	}
	// A machine so busy that the service takes over continueTimeout has the body asked for.
	assert.Eventually(t, func() bool {
		return g.open("GET /healthz", fields...).response().StatusCode == http.StatusRequestEntityTooLarge
	}, patience, 10*time.Millisecond, "a body that the service does not want is not asked for")
}

func TestStreamsPassAtOnceAndHoldNoSlot(t *testing.T) {
	for name, header := range map[string][2]string{
		"events": {"Content-Type", "text/event-stream"}, "chunks": {"Content-Type", "text/plain"}, "a known length": {"Content-Length", "100"},
	} {
		t.Run(name, func(t *testing.T) {
			left := make(chan struct{})
			g := start(t, "", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set(header[0], header[1])
				fmt.Fprint(w, "data: 1\n\n")
				w.(http.Flusher).Flush()
				<-r.Context().Done()
				close(left)
			})
			c := g.open("GET /")
			expect(t, c.response().Body, "data: 1\n\n")
			require.Eventually(t, func() bool { return g.limiter.Stats().InFlight == 0 }, patience, time.Millisecond)
			require.NoError(t, c.Close())
			<-left
		})
	}
}

func serveEcho(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		return
	}
	conn, buffered, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", r.Header.Get("Upgrade"))
	_, _ = io.Copy(conn, buffered.Reader)
}

func TestWebSocketsPassAndHoldNoSlot(t *testing.T) {
	for _, flags := range []string{"", "--upstream h2c://SERVICE"} {
		g := start(t, flags, serveEcho)
		c := g.open("GET /", "Connection: keep-alive, Upgrade", "Upgrade: websocket")
		require.Equal(t, http.StatusSwitchingProtocols, c.response().StatusCode)
		c.send("ping")
		expect(t, c.reader, "ping")
		assert.Zero(t, g.limiter.Stats().InFlight)
	}
}

func TestAnUpgradeToHTTP2IsNoTunnelPastAdmission(t *testing.T) {
	assert.Equal(t, http.StatusOK, start(t, "", serveEcho).status("Connection: Upgrade", "Upgrade: h2c"))
}

func TestAbortsPassBothWays(t *testing.T) {
	arrived, left := make(chan struct{}), make(chan struct{})
	g := start(t, "", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/break" {
			fmt.Fprint(w, "half")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
		close(arrived)
		<-r.Context().Done()
		close(left)
	})
	c := g.open("GET /")
	<-arrived
	require.NoError(t, c.Close())
	<-left
	require.Eventually(t, func() bool { return g.limiter.Stats().Completed == 1 }, patience, time.Millisecond)
	assert.Empty(t, g.logged(), "a client that leaves is no fault")

	_, err := io.ReadAll(g.open("GET /break").response().Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

// serveCopy answers with the body as it comes, and then with its trailer.
func serveCopy(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	w.Header().Set("Version", r.Proto)
	for chunk := make([]byte, 32<<10); ; {
		n, err := r.Body.Read(chunk)
		_, _ = w.Write(chunk[:n])
		if control.Flush() != nil || err != nil {
			break
		}
	}
	w.Header().Set(http.TrailerPrefix+"Sum", r.Trailer.Get("Sum"))
}

func TestBodiesFlowBothWaysAtOnceWithTheirTrailers(t *testing.T) {
	for _, row := range []struct {
		h2                      bool
		flags, kind, wantOnward string
	}{
		{false, "", "text/plain", "HTTP/1.1"},
		{false, "--upstream h2c://SERVICE", "text/plain", "HTTP/2.0"},
		{true, "", "text/plain", "HTTP/1.1"},
		{true, "", "application/grpc+proto", "HTTP/2.0"},
		{true, "", "application/grpc-web+proto", "HTTP/1.1"},
	} {
		t.Run(fmt.Sprint(row), func(t *testing.T) {
			g := start(t, row.flags, serveCopy)
			client := &http.Client{Timeout: patience}
			if row.h2 {
				client = h2cClient(t)
			}
			body, feed := io.Pipe()
			defer time.AfterFunc(patience, func() { feed.Close() }).Stop()
			request, err := http.NewRequest(http.MethodPost, g.URL, io.MultiReader(strings.NewReader("one"), body))
			require.NoError(t, err)
			request.Header.Set("Content-Type", row.kind)
			request.Trailer = http.Header{"Sum": {"42"}}
			response, err := client.Do(request)
			require.NoError(t, err)
			defer response.Body.Close()
			assert.Equal(t, row.wantOnward, response.Header.Get("Version"))
			expect(t, response.Body, "one")
			fmt.Fprint(feed, "two")
			feed.Close()
			assert.Equal(t, "two", readAll(t, response.Body))
			assert.Equal(t, "42", response.Trailer.Get("Sum"))
		})
	}
}

type zeros struct{}

func (zeros) Read(into []byte) (int, error) { return len(into), nil }

func TestALargeBodyPassesInFlatMemory(t *testing.T) {
	const size = 128 << 20
	g := start(t, "", serveCopy)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	response, err := http.Post(g.URL, "", io.LimitReader(zeros{}, size))
	require.NoError(t, err)
	defer response.Body.Close()
	copied, err := io.Copy(io.Discard, response.Body)
	require.NoError(t, err)
	runtime.ReadMemStats(&after)
	assert.EqualValues(t, size, copied)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/8))
}

func TestAServiceThatRefusesAnUploadAndHangsUpIsHeard(t *testing.T) {
	g := start(t, "", func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.CopyN(io.Discard, conn, 1<<20)
		fmt.Fprint(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 3\r\n\r\nbig")
	})
	for range 30 {
		c := g.open("POST /", "Content-Length: 1000000000")
		go func() { _, _ = io.Copy(c, zeros{}) }()
		require.Equal(t, "big", readAll(t, c.response().Body))
		require.NoError(t, c.Close())
	}
}

func TestASlowUploadHoldsNoPlaceOnItsRouteAndABadOneIsTheClientsFault(t *testing.T) {
	arrived := make(chan struct{})
	g := start(t, "", func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		_, _ = io.Copy(io.Discard, r.Body)
	})
	c := g.open("POST /", "Transfer-Encoding: chunked")
	c.send("3\r\none\r\n")
	<-arrived
	require.Eventually(t, func() bool {
		stats := g.limiter.Stats()
		return stats.InFlight == 1 && stats.Routes[0].InFlight == 0
	}, patience, time.Millisecond)
	c.send("nonsense\r\n")
	assert.Equal(t, http.StatusBadRequest, c.response().StatusCode)
}

func TestConnectionsToTheServiceAreKept(t *testing.T) {
	const callers = 20
	var peers sync.Map
	var together sync.WaitGroup
	g := start(t, "", func(w http.ResponseWriter, r *http.Request) {
		if _, known := peers.LoadOrStore(r.RemoteAddr, true); !known {
			w.WriteHeader(http.StatusCreated)
		}
		together.Done()
		together.Wait()
	})
	fresh := func() int {
		together.Add(callers)
		return g.askTogether(callers)[http.StatusCreated]
	}
	assert.Equal(t, callers, fresh())
	assert.Contains(t, []int{fresh(), fresh(), fresh()}, 0)
	time.Sleep(2 * time.Second)
	assert.Positive(t, fresh(), "but not for as long as Gunicorn keeps them")
}

func TestAServiceOverTLSIsCheckedAndGetsHTTP2(t *testing.T) {
	service := httptest.NewUnstartedServer(http.HandlerFunc(serveCopy))
	service.EnableHTTP2, service.Config.ErrorLog = true, slog.NewLogLogger(slog.DiscardHandler, 0)
	service.StartTLS()
	defer service.Close()
	target, err := url.Parse(service.URL)
	require.NoError(t, err)
	ask := func(trusting bool) *httptest.ResponseRecorder {
		u, response := newUpstream(target, slog.New(slog.DiscardHandler)), httptest.NewRecorder()
		if trusting {
			u.usual.TLSClientConfig = service.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
		}
		u.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		return response
	}
	assert.Equal(t, http.StatusBadGateway, ask(false).Code)
	assert.Equal(t, "HTTP/2.0", ask(true).Header().Get("Version"))
}
