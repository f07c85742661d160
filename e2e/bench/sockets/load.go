package main

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const deadline = time.Second

// client sends searches from one loopback address, which is its key at the server. It keeps its own connections,
// since http.Transport takes more CPU to send a request than the server takes to refuse it.
type client struct {
	dialer *net.Dialer
	idle   chan connection
	path   string // up to the query
}

type connection struct {
	net.Conn
	answers *bufio.Reader
}

func newClient(host byte) client {
	return client{&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, host)}, Timeout: deadline}, make(chan connection, 10_000), "/api/search?q="}
}

// hangUp closes the idle connections, as it must before it searches another origin.
func (c client) hangUp() {
	for len(c.idle) > 0 {
		(<-c.idle).Close()
	}
}

// connect opens connections ahead of a run, as a crowd that is already on the site has.
func (c client) connect(ctx context.Context, origin string, count int) {
	host := strings.TrimPrefix(origin, "http://")
	for range count {
		if conn, err := c.dial(ctx, host); err == nil { // A search that finds none dials for itself.
			c.idle <- conn
		}
	}
}

func (c client) dial(ctx context.Context, host string) (connection, error) {
	conn, err := c.dialer.DialContext(ctx, "tcp", host)
	return connection{conn, bufio.NewReader(conn)}, err
}

// search reports whether a search that was due at the given time was answered by its deadline.
func (c client) search(ctx context.Context, origin string, due time.Time) bool {
	host := strings.TrimPrefix(origin, "http://")
	var conn connection
	select {
	case conn = <-c.idle:
	default:
		var err error
		if conn, err = c.dial(ctx, host); err != nil {
			return false
		}
	}
	status, err := conn.get(host, c.path+url.QueryEscape(names[rand.IntN(len(names))]), due.Add(deadline))
	if err != nil || len(c.idle) > cap(c.idle)/2 {
		conn.Close()
	} else {
		c.idle <- conn
	}
	return err == nil && status == http.StatusOK
}

func (c connection) get(host, path string, by time.Time) (status int, err error) {
	if err := c.SetDeadline(by); err != nil {
		return 0, err
	}
	if _, err := fmt.Fprintf(c, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, host); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close() // Closing reads the rest.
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
	for next := time.Now(); next.Before(end) && ctx.Err() == nil; next = next.Add(time.Duration(rand.ExpFloat64() / perSecond * 1e9)) {
		due := next
		time.Sleep(time.Until(due))
		group.Go(func() { into.add(c.search(ctx, origin, due), due, end) })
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
			for due := time.Now(); due.Before(end) && ctx.Err() == nil; due = time.Now() {
				result.add(c.search(ctx, origin, due), due, end)
			}
		})
	}
	group.Wait()
	return float64(result.inTime) / length.Seconds()
}
