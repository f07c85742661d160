package feed

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/demo/internal/database"
	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/server/jobs"
)

func newFeed(t *testing.T, queue *jobs.Stats) *Feed {
	limiter, err := admission.New(admission.Config{})
	require.NoError(t, err)
	pool, err := database.Open(":memory:", &database.Faults{})
	require.NoError(t, err)
	t.Cleanup(func() { pool.Close(); limiter.Close() })
	return New(Sources{NewTraffic(), limiter, pool, pool, &database.Faults{}, func() jobs.Stats { return *queue }, func() any { return nil }})
}

func (f *Feed) request(status int) {
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	f.sampler.Traffic.Middleware(answer).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
}

func TestAnHourOfEventsInFlatMemory(t *testing.T) {
	f, now := newFeed(t, &jobs.Stats{}), time.Now()
	heapAfter := func(d time.Duration) float64 {
		for range d / interval {
			f.request(http.StatusOK)
			now = now.Add(interval)
			f.publish(now)
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	early := heapAfter(5 * time.Minute)
	assert.Less(t, heapAfter(time.Hour)-early, 256e3, "keeping every event would take 3 MB")
	replay, _, _ := f.since(0)
	assert.Equal(t, history, bytes.Count(replay, []byte("data: ")))
}

func TestViewersAreBoundedAndEndWithTheFeed(t *testing.T) {
	f := newFeed(t, &jobs.Stats{})
	ctx, stop := context.WithCancel(t.Context())
	go f.Run(ctx)
	server := httptest.NewServer(f)
	defer server.Close() // It waits for every stream to end.
	defer stop()
	for i := range maxViewers + 1 {
		response, err := http.Get(server.URL)
		require.NoError(t, err)
		t.Cleanup(func() { response.Body.Close() })
		assert.Equal(t, i < maxViewers, response.StatusCode == http.StatusOK, "viewer %d", i)
	}
}
