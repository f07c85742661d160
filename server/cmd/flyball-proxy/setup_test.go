package main

import (
	"bufio"
	"bytes"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

const patience = time.Minute

func noEnvironment(string) string { return "" }

// rig is the proxy in front of a service.
type rig struct {
	*httptest.Server
	t       *testing.T
	service *httptest.Server
	limiter *admission.Limiter

	mu  sync.Mutex
	log bytes.Buffer
}

// startService speaks both versions of HTTP.
func startService(t *testing.T, handler http.Handler) *httptest.Server {
	service := httptest.NewUnstartedServer(nil)
	service.Config = newServer(handler, slog.New(slog.DiscardHandler))
	service.Config.MaxHeaderBytes = 0
	service.Start()
	t.Cleanup(service.Close)
	return service
}

// start takes flags in which SERVICE stands for the service's address.
func start(t *testing.T, flags string, handler http.HandlerFunc) *rig {
	t.Helper()
	g := &rig{t: t, service: startService(t, handler), Server: httptest.NewUnstartedServer(nil)}
	addr := g.service.Listener.Addr().String()
	o, err := parseOptions(strings.Fields(strings.ReplaceAll(flags, "SERVICE", addr)), func(name string) string {
		return map[string]string{"FLYBALL_UPSTREAM": addr}[name]
	})
	require.NoError(t, err)
	logger := slog.New(slog.NewTextHandler(g, nil))
	config := admissionConfig(o, logger)
	config.CPU = func() time.Duration { return 0 }
	g.limiter, err = admission.New(config)
	require.NoError(t, err)
	g.Config = newServer(newHandler(o, g.limiter, logger), logger)
	g.Start()
	t.Cleanup(g.Close)
	return g
}

func (g *rig) Write(line []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.Write(line)
}

func (g *rig) logged() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.String()
}

// wire is an HTTP/1.1 connection, for requests that net/http would tidy.
type wire struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

// open sends a request's line and fields.
func open(t *testing.T, server *httptest.Server, line string, fields ...string) *wire {
	t.Helper()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	c := &wire{conn, t, bufio.NewReader(conn)}
	c.send(strings.Join(append([]string{line + " HTTP/1.1", "Host: shop.example"}, fields...), "\r\n") + "\r\n\r\n")
	return c
}

func (g *rig) open(line string, fields ...string) *wire { return open(g.t, g.Server, line, fields...) }

func (c *wire) send(text string) {
	c.t.Helper()
	_, err := io.WriteString(c, text)
	require.NoError(c.t, err)
}

func (c *wire) response() *http.Response {
	c.t.Helper()
	response, err := http.ReadResponse(c.reader, nil)
	require.NoError(c.t, err)
	return response
}

// ask sends a request with no body, and reads the whole answer.
func (g *rig) ask(line string, fields ...string) (*http.Response, string) {
	g.t.Helper()
	c := g.open(line, fields...)
	defer c.Close()
	response := c.response()
	return response, readAll(g.t, response.Body)
}

func (g *rig) status(fields ...string) int {
	g.t.Helper()
	response, _ := g.ask("GET /", fields...)
	return response.StatusCode
}

// askTogether sends all its requests before it reads an answer, and counts the statuses.
func (g *rig) askTogether(count int) map[int]int {
	var wires []*wire
	for range count {
		wires = append(wires, g.open("GET /"))
	}
	statuses := map[int]int{}
	for _, c := range wires {
		statuses[c.response().StatusCode]++
	}
	return statuses
}

func readAll(t *testing.T, from io.Reader) string {
	t.Helper()
	text, err := io.ReadAll(from)
	require.NoError(t, err)
	return string(text)
}

// expect reads this text, without waiting for more.
func expect(t *testing.T, from io.Reader, text string) {
	t.Helper()
	require.Equal(t, text, readAll(t, io.LimitReader(from, int64(len(text)))))
}

func h2cClient(t *testing.T) *http.Client {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: patience}
}

func serveNothing(http.ResponseWriter, *http.Request) {}

// serveFields answers with the request's fields.
func serveFields(w http.ResponseWriter, r *http.Request) { _ = r.Header.Write(w) }
