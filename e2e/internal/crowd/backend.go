package crowd

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/flyball/flyball/e2e/internal/loadsim"
)

// Backend is a few workers behind an unbounded queue.
type Backend struct {
	// Done counts the requests that used a worker.
	Done atomic.Int64

	service time.Duration
	cancels bool
	closed  context.Context
	workers *semaphore.Weighted

	mu     sync.Mutex
	random *rand.Rand
}

// NewBackend returns a backend that lasts until ctx ends. If it cancels, it drops waiting work when the caller
// leaves. Work that has begun is always finished.
func NewBackend(ctx context.Context, workers int, service time.Duration, cancels bool, seed uint64) *Backend {
	return &Backend{
		service: service, cancels: cancels, closed: ctx,
		workers: semaphore.NewWeighted(int64(workers)), random: rand.New(rand.NewPCG(seed, 0)),
	}
}

// ServeHTTP works and answers with the query, or answers at once if there is none.
func (b *Backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery != "" {
		waiting := b.closed
		if b.cancels {
			waiting = r.Context()
		}
		if b.workers.Acquire(waiting, 1) != nil {
			return
		}
		time.Sleep(b.cost())
		b.workers.Release(1)
		b.Done.Add(1)
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", "text/plain")
	_, _ = w.Write([]byte(r.URL.Query().Get("q")))
}

func (b *Backend) cost() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Duration(loadsim.Lognormal(0.5)(b.random) * float64(b.service))
}
