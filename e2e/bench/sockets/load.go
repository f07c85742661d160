package main

import (
	"bufio"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const deadline = time.Second

// client sends searches from one loopback address, which is its key at the server. It keeps its own connections, each
// with a goroutine to read it, since http.Transport takes more CPU to send a request than the server takes to refuse it.
type client struct {
	dialer *net.Dialer
	idle   *idle
	path   string // up to the query
}

// call is a request on its way. done is told whether it was answered with 200 by its deadline.
type call struct {
	due  time.Time
	done func(due time.Time, answered bool)
}

type connection struct {
	net.Conn
	calls chan call
}

// idle is the connections that are ready for a request. The one used last goes first, as in a proxy's pool.
type idle struct {
	mu    sync.Mutex
	conns []*connection
}

func (i *idle) put(conn *connection) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.conns = append(i.conns, conn)
}

func (i *idle) take() (conn *connection) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if last := len(i.conns) - 1; last >= 0 {
		conn, i.conns = i.conns[last], i.conns[:last]
	}
	return conn
}

// mostIdle is within the usual limit on open files.
const mostIdle = 12_000

func newClient(host byte) client {
	dialer := &net.Dialer{Timeout: deadline, KeepAlive: -1}
	if host != 1 { // Binding makes the kernel search for a port, which is slow beside thousands of connections.
		dialer.LocalAddr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, host)}
	}
	return client{dialer, new(idle), "/api/search?q="}
}

// hangUp closes the idle connections, as it must before it searches another origin.
func (c client) hangUp() {
	for conn := c.idle.take(); conn != nil; conn = c.idle.take() {
		close(conn.calls)
	}
}

// connect opens connections ahead of a run and uses each once, as a crowd that is already on the site has.
func (c client) connect(ctx context.Context, origin string, count int) {
	answered := make(chan bool)
	for range min(count, mostIdle) {
		go c.dial(ctx, origin, "/healthz", call{time.Now(), func(time.Time, bool) { answered <- true }})
		<-answered
	}
}

// search sends a request without waiting for it.
func (c client) search(ctx context.Context, origin string, request call) {
	path := c.path + queries[rand.IntN(len(queries))]
	if conn := c.idle.take(); conn != nil {
		conn.send(path, request)
	} else {
		go c.dial(ctx, origin, path, request)
	}
}

// dial sends a request on a new connection, and reads that until it fails or is hung up.
func (c client) dial(ctx context.Context, origin, path string, first call) {
	socket, err := c.dialer.DialContext(ctx, "tcp", strings.TrimPrefix(origin, "http://"))
	if err != nil {
		first.done(first.due, false)
		return
	}
	defer socket.Close()
	_ = socket.(*net.TCPConn).SetLinger(0) // Or its port would stay taken for a minute.
	conn, answers := &connection{socket, make(chan call, 1)}, bufio.NewReaderSize(socket, 1024)
	conn.send(path, first)
	for request := range conn.calls {
		response, err := http.ReadResponse(answers, nil)
		if err != nil || response.Body.Close() != nil { // Closing reads the rest.
			request.done(request.due, false)
			return
		}
		c.idle.put(conn)
		request.done(request.due, response.StatusCode == http.StatusOK)
	}
}

// send leaves any error for the reader to find.
func (c *connection) send(path string, request call) {
	_ = c.SetDeadline(request.due.Add(deadline))
	_, _ = io.WriteString(c, "GET "+path+" HTTP/1.1\r\nHost: localhost\r\n\r\n")
	c.calls <- request
}

// tally is what became of a client's searches.
type tally struct {
	mu      sync.Mutex
	sent    int
	inTime  int // answered before the run's end
	answers []answer
}

type answer struct {
	due     time.Time
	latency time.Duration
}

func (t *tally) add(answered bool, due, end time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sent++
	if answered {
		t.answers = append(t.answers, answer{due, time.Since(due)})
		if time.Now().Before(end) {
			t.inTime++
		}
	}
}

// p99 is that of the searches due at least skip after the first answered one. With none, it is the deadline.
func (t *tally) p99(skip time.Duration) time.Duration {
	slices.SortFunc(t.answers, func(a, b answer) int { return a.due.Compare(b.due) })
	var latencies []time.Duration
	for _, a := range t.answers {
		if a.due.Sub(t.answers[0].due) >= skip {
			latencies = append(latencies, a.latency)
		}
	}
	if len(latencies) == 0 {
		return deadline
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100]
}

// offer sends Poisson arrivals whether or not earlier ones were answered, and counts latency from when each was due.
func (c client) offer(ctx context.Context, origin string, perSecond float64, length time.Duration, into *tally) {
	defer c.hangUp()
	var group sync.WaitGroup
	end := time.Now().Add(length)
	done := func(due time.Time, answered bool) {
		into.add(answered, due, end)
		group.Done()
	}
	for due := time.Now(); due.Before(end) && ctx.Err() == nil; due = due.Add(time.Duration(rand.ExpFloat64() / perSecond * 1e9)) {
		time.Sleep(time.Until(due))
		group.Add(1)
		c.search(ctx, origin, call{due, done})
	}
	group.Wait()
}

// capacity is the searches a second that eight callers get, each sending as soon as it is answered.
func (c client) capacity(ctx context.Context, origin string, length time.Duration) float64 {
	defer c.hangUp()
	var result tally
	var group sync.WaitGroup
	end := time.Now().Add(length)
	for range 8 {
		group.Go(func() {
			outcome := make(chan bool, 1)
			for due := time.Now(); due.Before(end) && ctx.Err() == nil; due = time.Now() {
				c.search(ctx, origin, call{due, func(_ time.Time, answered bool) { outcome <- answered }})
				result.add(<-outcome, due, end)
			}
		})
	}
	group.Wait()
	return float64(result.inTime) / length.Seconds()
}
