package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// flow is Poisson arrivals on one route, and what became of them.
type flow struct {
	perSecond float64
	patience  time.Duration
	// draw returns a request's path, and the seconds for which it holds a connection of the pool.
	draw func(*rand.Rand) (path string, work float64)

	mu            sync.Mutex
	sent, refused int
	latencies     []float64 // of those served, in ms
	work          float64   // of those served before the arrivals ended
}

func fixed(path string) func(*rand.Rand) (string, float64) {
	return func(*rand.Rand) (string, float64) { return path, 0 }
}

// latency is the median and the 99th percentile.
func (f *flow) latency() string {
	if len(f.latencies) == 0 {
		return ""
	}
	slices.Sort(f.latencies)
	return fmt.Sprintf("%.1f / %.1f", f.latencies[len(f.latencies)/2], f.latencies[len(f.latencies)*99/100])
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2000, IdleConnTimeout: 2 * time.Second}}

// play returns when every request has ended.
func play(ctx context.Context, origin string, seed uint64, length time.Duration, flows ...*flow) {
	var group sync.WaitGroup
	began := time.Now()
	end := began.Add(length)
	for i, f := range flows {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			for due := began; due.Before(end) && ctx.Err() == nil; due = due.Add(time.Duration(random.ExpFloat64() / f.perSecond * 1e9)) {
				time.Sleep(time.Until(due))
				path, work := f.draw(random)
				group.Go(func() { f.call(ctx, origin+path, work, end) })
			}
		})
	}
	group.Wait()
}

func (f *flow) call(ctx context.Context, url string, work float64, end time.Time) {
	ctx, cancel := context.WithTimeout(ctx, f.patience)
	defer cancel()
	began := time.Now()
	status := statusOf(ctx, url)
	f.mu.Lock()
	defer f.mu.Unlock()
	switch f.sent++; status {
	case http.StatusTooManyRequests:
		f.refused++
	case http.StatusOK:
		f.latencies = append(f.latencies, 1000*time.Since(began).Seconds())
		if time.Now().Before(end) {
			f.work += work
		}
	}
}

// statusOf is 0 for a request that gets no whole answer.
func statusOf(ctx context.Context, url string) int {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil) // The URL is a listener's.
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0
	}
	return response.StatusCode
}
