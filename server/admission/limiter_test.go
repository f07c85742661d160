package admission_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

func TestBadConfigNamesEachField(t *testing.T) {
	_, err := admission.New(admission.Config{MaxLimit: -1, MaxWait: -time.Second, Quota: admission.Quota{Limit: 5}})
	require.ErrorContains(t, err, "Config.MaxLimit must be at least 0, got -1")
	require.ErrorContains(t, err, "Config.MaxWait must be at least 0s, got -1s")
	require.ErrorContains(t, err, "Config.Quota.Window must be at least 1ms, got 0s")
	_, err = admission.NewBulkhead(admission.BulkheadConfig{})
	require.ErrorContains(t, err, "BulkheadConfig.Limit must be at least 1, got 0")
}

func TestReleasingTwiceFreesOneSlot(t *testing.T) {
	limiter := newLimiter(t, admission.Config{})
	first, second := hold(t, limiter), hold(t, limiter)
	first.Release()
	first.Release()
	first.Discard()
	new(admission.Permit).Release()
	assert.Equal(t, 1, limiter.Stats().InFlight)
	second.Release()
	assert.EqualValues(t, 2, limiter.Stats().Completed)
}

func TestBurstIsServedNotRefused(t *testing.T) {
	for name, c := range map[string]struct {
		workers, burst int
		service        time.Duration
	}{
		"on a small server":       {4, 150, 20 * time.Millisecond},
		"on a large, slow server": {500, 300, 200 * time.Millisecond},
		"of very slow requests":   {100, 40, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limiter := newLimiter(t, admission.Config{})
				handler := limiter.Middleware(workers(c.workers, c.service))
				var group sync.WaitGroup
				for range c.burst {
					group.Go(func() { get(handler, "/") })
				}
				group.Wait()
				assert.EqualValues(t, c.burst, limiter.Stats().Completed)
			})
		})
	}
}

func TestQueueIsBoundedInLengthAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{MaxLimit: 1, MaxQueue: 2, MaxWait: 100 * time.Millisecond})
		defer hold(t, limiter).Release()
		began := time.Now()
		low := enqueue(t.Context(), limiter, admission.Caller{Priority: admission.Low}, nil)
		normal := enqueue(t.Context(), limiter, admission.Caller{}, nil)
		assert.Equal(t, admission.ReasonOverload, reasonOf(<-enqueue(t.Context(), limiter, admission.Caller{Priority: admission.Low}, nil)))
		high := enqueue(t.Context(), limiter, admission.Caller{Priority: admission.High}, nil)
		assert.Equal(t, admission.ReasonOverload, reasonOf(<-low), "a full queue makes room at the bottom")
		assert.Zero(t, time.Since(began))
		assert.Equal(t, admission.ReasonOverload, reasonOf(<-normal))
		assert.Equal(t, admission.ReasonOverload, reasonOf(<-high))
		assert.InDelta(t, 0.1, time.Since(began).Seconds(), 0.015)
	})
}

func TestWaitersAreServedByPriorityThenInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{MaxLimit: 1})
		permit := hold(t, limiter)
		var order []int
		for i, priority := range []admission.Priority{admission.Low, admission.Normal, admission.High, admission.Normal, admission.Exempt} {
			enqueue(t.Context(), limiter, admission.Caller{Priority: priority}, func() { order = append(order, i) })
		}
		time.Sleep(40 * time.Millisecond)
		assert.Equal(t, 4, limiter.Stats().Queued)
		assert.Positive(t, limiter.Stats().Drain)
		permit.Release()
		synctest.Wait()
		assert.Equal(t, []int{4, 2, 1, 3, 0}, order)
		assert.InEpsilon(t, 40*time.Millisecond, limiter.Stats().QueueAge.P50, 0.1)
	})
}

func TestCallersWhoLeaveCostNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{MaxLimit: 1})
		permit := hold(t, limiter)
		ctx, cancel := context.WithCancel(t.Context())
		left := enqueue(ctx, limiter, admission.Caller{}, func() { t.Error("admitted") })
		cancel()
		permit.Release()
		require.ErrorIs(t, <-left, context.Canceled)
		_, err := limiter.Acquire(ctx)
		require.ErrorIs(t, err, context.Canceled, "even with a slot free")
		stats := limiter.Stats()
		assert.Equal(t, [3]uint64{3, 1, 2}, [3]uint64{stats.Arrived, stats.Admitted, stats.Abandoned})
	})
}

func TestBudgetThatCannotBeMetIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{MaxLimit: 1})
		for range 100 {
			require.NoError(t, <-enqueue(t.Context(), limiter, admission.Caller{}, func() { time.Sleep(100 * time.Millisecond) }))
		}
		short := admission.Caller{Budget: 20 * time.Millisecond}
		assert.Equal(t, admission.ReasonBudget, reasonOf(<-enqueue(t.Context(), limiter, short, nil)), "on a busy server")
		time.Sleep(time.Minute)
		require.NoError(t, <-enqueue(t.Context(), limiter, short, func() { time.Sleep(100 * time.Millisecond) }), "an idle one lets it try")

		defer hold(t, limiter).Release()
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		assert.Equal(t, admission.ReasonBudget, reasonOf(<-enqueue(ctx, limiter, admission.Caller{}, nil)))
		assert.InDelta(t, 0.2, time.Since(began).Seconds(), 0.03, "it waits only while it could still finish")

		for range 5 {
			enqueue(t.Context(), limiter, admission.Caller{}, nil)
		}
		began = time.Now()
		assert.Equal(t, admission.ReasonBudget, reasonOf(<-enqueue(t.Context(), limiter, admission.Caller{Budget: 400 * time.Millisecond}, nil)))
		assert.Zero(t, time.Since(began), "and not at all behind too long a queue")
	})
}

func TestShutdownRefusesNewWorkAndFinishesAdmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{MaxLimit: 1})
		permit := hold(t, limiter)
		waiting := enqueue(t.Context(), limiter, admission.Caller{}, nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, limiter.Shutdown(ctx), context.DeadlineExceeded)
		assert.Equal(t, admission.ReasonShutdown, reasonOf(<-waiting))
		assert.Equal(t, 503, get(limiter.Middleware(workers(1, 0)), "/").Code)

		time.AfterFunc(time.Minute, permit.Release)
		began := time.Now()
		require.NoError(t, limiter.Shutdown(t.Context()))
		assert.Equal(t, time.Minute, time.Since(began))
	})
}

func TestLogGivesEachChangeItsReasonAndSummarisesRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		limiter := newLimiter(t, admission.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		offer(limiter.Middleware(workers(1, 50*time.Millisecond)), 25*time.Second, &traffic{perSecond: 60, path: "/"})
		assert.Greater(t, limiter.Stats().Refused.Total(), uint64(500))
		assert.InDelta(t, 2.5, strings.Count(log.String(), "refusing requests"), 0.5, log.String())
		time.Sleep(time.Minute)
		limiter.Stats()
		assert.Regexp(t, `(?s)route="GET /" state=trial reason="latency keeps rising.*state=limited reason="holding back lowered.*state=free reason="there is room`, log.String())
		assert.Contains(t, log.String(), "refused.overload=")
	})
}

func TestCountsBalanceUnderContention(t *testing.T) {
	limiter := newLimiter(t, admission.Config{MaxLimit: 6})
	var group sync.WaitGroup
	for g := range 16 {
		group.Go(func() {
			for i := range 1000 {
				ctx, cancel := context.WithCancel(t.Context())
				if (g+i)%7 == 0 {
					go cancel()
				}
				permit, _ := limiter.Acquire(ctx)
				permit.Release()
				cancel()
			}
		})
	}
	group.Wait()
	stats := limiter.Stats()
	assert.EqualValues(t, 16*1000, stats.Arrived)
	assert.Equal(t, stats.Arrived, stats.Completed+stats.Abandoned+stats.Refused.Total())
	assert.Zero(t, stats.InFlight+stats.Queued)
	require.NoError(t, limiter.Shutdown(t.Context()))
}

func TestAcquireDoesNotAllocate(t *testing.T) {
	limiter, ctx := newLimiter(t, admission.Config{}), t.Context()
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		permit, _ := limiter.Acquire(ctx)
		permit.Release()
	}))
}

func TestBuildsForJavaScriptHostsWithFewDependencies(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", ".")
	list.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	out, err := list.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "syscall/js")
	assert.NotRegexp(t, "nats|redis|sqlite|prometheus", string(out))
}

func TestFixedSetOfCallersWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{})
		handler := limiter.Middleware(workers(4, 20*time.Millisecond))
		var group sync.WaitGroup
		for range 64 {
			group.Go(func() {
				for range 40 {
					get(handler, "/")
				}
			})
		}
		group.Wait()
		assert.Zero(t, limiter.Stats().Refused.Total())
	})
}

func TestRecoversWhenEveryRequestTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{})
		offer(limiter.Middleware(workers(100, 100*time.Millisecond)), 3*time.Second, &traffic{perSecond: 200})
		// The backend now has one worker, cannot cancel, and its callers give up after a second.
		var backlog sync.WaitGroup
		collapsed := workers(1, 100*time.Millisecond)
		handler := limiter.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			done := make(chan struct{})
			backlog.Go(func() { collapsed(w, r); close(done) })
			select {
			case <-done:
			case <-r.Context().Done():
				w.WriteHeader(http.StatusGatewayTimeout)
			}
		}))
		impatient := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithCancel(r.Context())
			defer time.AfterFunc(time.Second, cancel).Stop()
			handler.ServeHTTP(w, r.WithContext(ctx))
		})
		offer(impatient, 60*time.Second, &traffic{perSecond: 30})
		later := &traffic{perSecond: 30}
		offer(impatient, 10*time.Second, later)
		assert.Greater(t, later.served.Load(), int64(90))
		backlog.Wait()
	})
}

func TestArrivalsInClumps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{})
		handler := limiter.Middleware(workers(4, 20*time.Millisecond))
		// clumps offers a clump four times a second, where the server can finish 50 in that time.
		clumps := func(size, count int) (served uint64) {
			before := limiter.Stats().Completed
			var group sync.WaitGroup
			for range count {
				for range size {
					group.Go(func() { get(handler, "/") })
				}
				time.Sleep(250 * time.Millisecond)
			}
			group.Wait()
			return limiter.Stats().Completed - before
		}
		clumps(120, 20)
		assert.Greater(t, clumps(120, 20), uint64(0.85*50*20), "the queue holds enough to work on between clumps")
		clumps(30, 12)
		assert.EqualValues(t, 30*12, clumps(30, 12), "and shedding ends with the overload")
	})
}
