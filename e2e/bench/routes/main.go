// Command routes puts mixed traffic through admission over loopback, beside an unprotected server.
package main

import (
	"context"
	"flag"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/server/admission"
)

var (
	firstSeed = flag.Uint64("seed", 7001, "the first of the seeds")
	seeds     = flag.Int("seeds", 20, "how many times each row is played")
)

func main() {
	report.Main("routes", "Routes over sockets", func(ctx context.Context, r *report.Report) error {
		if err := healthy(ctx, r); err != nil {
			return err
		}
		return overloadedPool(ctx, r)
	})
}

// site is a server on loopback, and a client for it.
type site struct {
	*httptest.Server
	client *http.Client
}

func newSite(handler http.Handler, protected bool) (*site, error) {
	if protected {
		limiter, err := admission.New(admission.Config{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return nil, err
		}
		handler = limiter.Middleware(handler)
	}
	return &site{httptest.NewServer(handler), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2000}}}, nil
}

func (s *site) close() {
	s.CloseClientConnections()
	s.Close()
}

// tally is what became of one route's requests.
type tally struct {
	mu        sync.Mutex
	refused   int
	latencies []time.Duration // of those served
}

func (t *tally) p99() time.Duration {
	slices.Sort(t.latencies)
	return t.latencies[len(t.latencies)*99/100]
}

// call sends a request, gives its answer to read, and reports whether it was served.
func (s *site) call(ctx context.Context, path string, body io.Reader, read func(io.Reader), into *tally) bool {
	method, began := http.MethodGet, time.Now()
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, body)
	if err != nil {
		return false
	}
	response, err := s.client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	read(response.Body)
	into.mu.Lock()
	defer into.mu.Unlock()
	switch response.StatusCode {
	case http.StatusOK:
		into.latencies = append(into.latencies, time.Since(began))
	case http.StatusTooManyRequests:
		into.refused++
	}
	return response.StatusCode == http.StatusOK
}

func discard(body io.Reader) { _, _ = io.Copy(io.Discard, body) }

// offer makes Poisson arrivals for a time, and returns when all have ended. draw makes each one's call.
func offer(ctx context.Context, random *rand.Rand, perSecond float64, length time.Duration, draw func() (call func())) {
	var group sync.WaitGroup
	for due, end := time.Now(), time.Now().Add(length); due.Before(end) && ctx.Err() == nil; {
		time.Sleep(time.Until(due))
		group.Go(draw())
		due = due.Add(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)))
	}
	group.Wait()
}

// cached offers the quick route that every row has.
func (s *site) cached(ctx context.Context, seed uint64, length time.Duration, into *tally) {
	const perSecond = 300
	offer(ctx, rand.New(rand.NewPCG(seed, 0)), perSecond, length, func() func() {
		return func() { s.call(ctx, "/cached", nil, discard, into) }
	})
}

func serveCached(http.ResponseWriter, *http.Request) { time.Sleep(time.Millisecond) }
