package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeysRunInOrderThroughRetries(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Prefetch: 2})
	var j journal
	var running [7]atomic.Int32
	r.work(func(ctx context.Context, job Job) (any, error) {
		defer running[job.Key[0]-'0'].Add(-1)
		assert.EqualValues(t, 1, running[job.Key[0]-'0'].Add(1), "two jobs of one key at once")
		if job.Attempt <= int(job.Payload[len(job.Payload)-1])%3 {
			return nil, errors.New("not yet")
		}
		return j.handle(ctx, job)
	})
	want := map[string][]string{}
	for n := range 140 {
		key, name := fmt.Sprint(n%7), fmt.Sprint(n)
		want[key] = append(want[key], name)
		r.add(key, name)
	}
	r.awaitDepth(0)
	assert.Equal(t, want, j.runs)
	assert.EqualValues(t, 126, r.Stats().Retries)
}

func TestAFailingKeyHoldsUpOnlyItselfEvenAcrossARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := Config{Workers: 1, Prefetch: 1, Backoff: time.Hour}
	b := embed(t, dir)
	r := join(t, b.Conn, config)
	stuck := r.add("stuck", "first")
	for n := range feedBatch + 50 {
		r.add("stuck", fmt.Sprint(n))
	}
	var j journal
	handler := func(ctx context.Context, job Job) (any, error) {
		_, _ = j.handle(ctx, job)
		if job.Key == "stuck" {
			return nil, errors.New("declined")
		}
		return nil, nil
	}
	stop := r.work(handler)
	r.await(r.add("free", "before"), Done)
	stop()
	require.NoError(t, errors.Join(r.Close(), b.Close()))

	r = join(t, embed(t, dir).Conn, config)
	r.work(handler)
	r.await(r.add("free", "after"), Done)
	assert.Equal(t, []string{"first"}, j.of("stuck"))
	assert.Equal(t, Status{State: Queued, Attempts: 1, Error: "declined"}, r.status(stuck))
}

// After the wall clock steps back, or on a machine whose clock is behind, a stored time lies far ahead.
func TestARetryWaitsNoLongerThanItsBackoffWhateverTheClock(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Backoff: 50 * time.Millisecond})
	id := r.add("k", "a")
	p, err := r.store.find(t.Context(), addressOf(id))
	require.NoError(t, err)
	p.Attempts, p.RetryAt = 2, time.Now().Add(time.Hour)
	require.NoError(t, r.store.advance(t.Context(), p))

	var j journal
	began := time.Now()
	r.work(j.handle)
	assert.Equal(t, 3, r.await(id, Done).Attempts)
	assert.GreaterOrEqual(t, time.Since(began), 100*time.Millisecond)
}

func TestSequenceHoldsThroughRetriesAndRisesWithinAKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{MaxAttempts: 2})
	first := r.add("k", "a")
	r.add("k", "b")
	seen := make(chan uint64, 6)
	r.work(func(_ context.Context, job Job) (any, error) { seen <- job.Sequence; return nil, errors.New("no") })
	r.awaitDepth(0)
	require.NoError(t, r.Redrive(t.Context(), first))
	for _, want := range []uint64{1, 1, 2, 2, 3, 3} {
		assert.Equal(t, want, receive(t, seen))
	}
}

// gauge is a handler that blocks until it is let go.
type gauge struct {
	now, most atomic.Int32
	proceed   chan struct{}
}

func (g *gauge) handle(ctx context.Context, _ Job) (any, error) {
	defer g.now.Add(-1)
	for now := g.now.Add(1); g.most.Load() < now; {
		g.most.CompareAndSwap(g.most.Load(), now)
	}
	select {
	case <-g.proceed:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestConcurrencyAndPrefetchAreBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Workers: 3, Prefetch: 4})
	for n := range 30 {
		r.add("", fmt.Sprint(n))
	}
	g := &gauge{proceed: make(chan struct{})}
	r.work(g.handle)
	r.until("the figures show it", func() bool { s := r.Stats(); return s.InFlight == 3 && s.Depth == 30 && s.WorkerUse > 0 })
	scheduler := r.worker.Load().scheduler
	r.until("the feed has stopped", scheduler.full)
	scheduler.mu.Lock()
	assert.Equal(t, 4, scheduler.ready.Len())
	scheduler.mu.Unlock()
	require.ErrorContains(t, r.Work(t.Context(), g.handle), "already running")
	close(g.proceed)
	r.awaitDepth(0)
	assert.EqualValues(t, 3, g.most.Load())
}

func TestPressureSlowsTheWorkers(t *testing.T) {
	t.Parallel()
	var eased atomic.Bool
	r := newRig(t, Config{Workers: 8, Memory: func() float64 { return map[bool]float64{false: 0.99}[eased.Load()] }})
	for n := range 20 {
		r.add("", fmt.Sprint(n))
	}
	g := &gauge{proceed: make(chan struct{})}
	r.work(g.handle)
	for range 10 {
		g.proceed <- struct{}{}
	}
	assert.EqualValues(t, 1, g.most.Load())
	eased.Store(true)
	r.until("more run at once", func() bool { return g.now.Load() > 1 })
	close(g.proceed)
}

func TestAnOutagePausesWorkersAndSpendsNoAttempts(t *testing.T) {
	t.Parallel()
	const probe = 20 * time.Millisecond
	r := newRig(t, Config{Workers: 4, MaxAttempts: 1, Probe: probe})
	var ids, names []string
	for n := range 20 {
		names = append(names, fmt.Sprint(n))
		ids = append(ids, r.add("k", names[n]), r.add("", "loose"+names[n]))
	}
	var up atomic.Bool
	var calls atomic.Int64
	var j journal
	began := time.Now()
	r.work(func(ctx context.Context, job Job) (any, error) {
		if calls.Add(1); !up.Load() {
			return nil, fmt.Errorf("insert: %w", Unavailable(errors.New("connection refused")))
		}
		return j.handle(ctx, job)
	})
	r.until("it has probed for a while", func() bool { return r.Stats().Paused && calls.Load() > 25 })
	assert.LessOrEqual(t, calls.Load(), tripAfter+4+quickProbes+1+int64(time.Since(began)/probe))

	up.Store(true)
	r.awaitDepth(0)
	assert.Equal(t, names, j.of("k"))
	for _, id := range ids {
		status := r.status(id)
		assert.Equal(t, []any{Done, 1}, []any{status.State, status.Attempts})
	}
	assert.False(t, r.Stats().Paused)
}

func TestNeitherALongJobNorAKeyThatStaysUnavailableBlocksTheProbes(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Probe: 10 * time.Millisecond})
	r.add("long", "long")
	r.add("down", "down")
	r.work(func(_ context.Context, job Job) (any, error) {
		switch job.Key {
		case "long":
			<-t.Context().Done()
		case "down":
			return nil, Unavailable(errors.New("this tenant's server is down"))
		}
		return nil, nil
	})
	r.until("it is paused", func() bool { return r.Stats().Paused })
	assert.Equal(t, 1, r.await(r.add("up", "up"), Done).Attempts)
}

func TestOutcomes(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{MaxAttempts: 3, Timeout: 20 * time.Millisecond})
	r.work(func(ctx context.Context, job Job) (any, error) {
		switch string(job.Payload) {
		case "result":
			return map[string]int{"n": 1}, nil
		case "huge result":
			return strings.Repeat("x", maxResult), nil
		case "odd result":
			return func() {}, nil
		case "permanent":
			return nil, Permanent(errors.New("x" + strings.Repeat("é", 5000)))
		case "panic":
			panic("secret")
		case "hang":
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("failure %d", job.Attempt)
	})
	for name, want := range map[string]Status{
		"result":      {State: Done, Attempts: 1, Result: []byte(`{"n":1}`)},
		"huge result": {State: Done, Attempts: 1, Error: "the result was not kept: it is 65538 bytes, and the limit is 65536"},
		"odd result":  {State: Done, Attempts: 1, Error: "the result was not kept: json: unsupported type: func()"},
		"permanent":   {State: Dead, Attempts: 1, Error: "x" + strings.Repeat("é", 511)},
		"panic":       {State: Dead, Attempts: 3, Error: "the handler panicked"},
		"hang":        {State: Dead, Attempts: 3, Error: "context deadline exceeded"},
		"error":       {State: Dead, Attempts: 3, Error: "failure 3"},
	} {
		assert.Equal(t, want, r.await(r.add("k", name), want.State), name)
	}
}

func TestShutdownFinishesOrRefundsRunningJobs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		grace time.Duration
		want  Status
	}{{time.Hour, Status{State: Done, Attempts: 1}}, {time.Millisecond, Status{State: Queued}}} {
		r := newRig(t, Config{Grace: c.grace})
		id, next := r.add("k", "a"), r.add("k", "b")
		ctx, stop := context.WithCancel(t.Context())
		require.NoError(t, r.Work(ctx, func(ctx context.Context, _ Job) (any, error) {
			stop()
			if c.want.State == Queued {
				<-ctx.Done()
			}
			sleep(ctx, 20*time.Millisecond)
			return nil, ctx.Err()
		}))
		assert.Equal(t, c.want, r.status(id))
		assert.Equal(t, Status{State: Queued}, r.status(next))
	}
}

func TestBackoffDoublesWithJitterUpToItsCap(t *testing.T) {
	for n, most := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 5: 16 * time.Second, 1000: maxBackoff} {
		seen := map[time.Duration]bool{}
		for range 50 {
			wait := backoff(time.Second, n)
			assert.True(t, most/2 <= wait && wait <= most, "attempt %d: %v", n, wait)
			seen[wait] = true
		}
		assert.Greater(t, len(seen), 25)
	}
}
