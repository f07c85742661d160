package main

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

const deadline = time.Second

// client sends searches from one loopback address, which is its key at the server.
type client struct {
	http    *http.Client
	queries []string
}

func newClient(host byte, queries []string) client {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, host)}}
	return client{&http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, MaxIdleConnsPerHost: 5000}}, queries}
}

// search reports whether a search that was due at the given time was answered by its deadline.
func (c client) search(ctx context.Context, origin string, due time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, due.Add(deadline))
	defer cancel()
	query := url.QueryEscape(c.queries[rand.IntN(len(c.queries))])
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+"/api/search?q="+query, nil)
	if err != nil {
		return false
	}
	response, err := c.http.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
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
