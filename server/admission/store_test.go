package admission_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

// store is one bucket that never refills, behind a link that the test can change. It ignores its context.
type store struct {
	taken, calls atomic.Int64
	link         atomic.Pointer[func() error]
}

func (s *store) connect(link func() error) { s.link.Store(&link) }

func (s *store) Take(_ context.Context, _ string, limit int, window time.Duration) (bool, float64, error) {
	s.calls.Add(1)
	if err := (*s.link.Load())(); err != nil || window != time.Hour { // or a probe
		return false, 0, err
	}
	left := int64(limit) - s.taken.Add(1)
	return left >= 0, float64(max(0, left)), nil
}

func after(delay time.Duration) func() error {
	return func() error { time.Sleep(delay); return nil }
}

func sharing(t *testing.T, s *store, limit int, logger *slog.Logger) *admission.Limiter {
	t.Cleanup(func() { time.Sleep(time.Minute) }) // for the calls that were given up
	return newLimiter(t, admission.Config{Quota: admission.Quota{Limit: limit, Window: time.Hour, Store: s}, Logger: logger})
}

// burst sends requests at once, and returns how many pass.
func burst(limiter *admission.Limiter, count int) int {
	var passed atomic.Int64
	var group sync.WaitGroup
	for range count {
		group.Go(func() {
			if permit, err := limiter.Acquire(context.Background()); err == nil {
				permit.Release()
				passed.Add(1)
			}
		})
	}
	group.Wait()
	return int(passed.Load())
}

func TestLimitersOnOneStoreCountDownAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(store)
		s.connect(after(time.Millisecond))
		handlers := []http.Handler{sharing(t, s, 3, nil).Middleware(workers(1, 0)), sharing(t, s, 3, nil).Middleware(workers(1, 0))}
		for i, want := range []string{"r=2;t=1200", "r=1;t=2400", "r=0;t=1200"} {
			assert.Equal(t, `"client";`+want, get(handlers[i%2], "/").Header().Get("RateLimit"))
		}
		assert.Equal(t, http.StatusTooManyRequests, get(handlers[1], "/").Code)
	})
}

func TestAStoreThatFailsIsLeftAndComesBack(t *testing.T) {
	for name, fault := range map[string]struct {
		link func() error
		wait time.Duration
	}{
		"down": {func() error { return errors.New("refused") }, 0},
		"slow": {after(300 * time.Millisecond), 250 * time.Millisecond},
		"hung": {after(5 * time.Second), 250 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log bytes.Buffer
				s := new(store)
				limiter := sharing(t, s, 10, slog.New(slog.NewTextHandler(&log, nil)))
				s.connect(after(0))
				require.Equal(t, 4, burst(limiter, 4))
				s.taken.Store(10) // by other processes
				require.Zero(t, burst(limiter, 20))

				s.connect(fault.link)
				began := time.Now()
				assert.Equal(t, 6, burst(limiter, 20), "what this process has not granted of its own quota")
				assert.Equal(t, fault.wait, time.Since(began))
				for range 100 {
					time.Sleep(100 * time.Millisecond)
					began = time.Now()
					burst(limiter, 1)
					require.Zero(t, time.Since(began), "nobody waits for it again")
				}
				assert.Equal(t, &admission.QuotaStoreStats{Fallbacks: 120}, limiter.Stats().QuotaStore)

				s.connect(after(0))
				s.taken.Store(0)
				time.Sleep(7 * time.Second)
				assert.True(t, limiter.Stats().QuotaStore.Up, "with no request to prompt it")
				assert.Equal(t, 10, burst(limiter, 20))
				synctest.Wait()
				assert.Equal(t, 1, strings.Count(log.String(), "store is slow or down"))
				assert.Equal(t, 1, strings.Count(log.String(), "store is back"))
			})
		})
	}
}

func TestABurstMayQueueForAHealthyStoreForASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := new(store), workers(1, time.Millisecond)
		s.connect(func() error { connection(nil, nil); return nil })
		limiter := sharing(t, s, 10, nil)
		assert.Equal(t, 10, burst(limiter, 900))
		time.Sleep(1100 * time.Millisecond)
		assert.Equal(t, &admission.QuotaStoreStats{Up: true}, limiter.Stats().QuotaStore)

		began := time.Now()
		burst(limiter, 5000)
		assert.Equal(t, time.Second, time.Since(began))
		assert.False(t, limiter.Stats().QuotaStore.Up)
	})
}

func TestArrivalsDoNotPutOffGivingUpOnAStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(store)
		s.connect(after(5 * time.Second))
		limiter := sharing(t, s, 10, nil)
		for range 3 {
			go burst(limiter, 1)
			time.Sleep(100 * time.Millisecond)
		}
		assert.Equal(t, &admission.QuotaStoreStats{Fallbacks: 3}, limiter.Stats().QuotaStore)
	})
}

func TestCallersWhoLeaveNeitherBlameAStoreNorHideItsFault(t *testing.T) {
	for delay, up := range map[time.Duration]bool{50 * time.Millisecond: true, 5 * time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			s := new(store)
			s.connect(after(delay))
			limiter := sharing(t, s, 10, nil)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			began := time.Now()
			_, err := limiter.Acquire(ctx)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, 10*time.Millisecond, time.Since(began))
			time.Sleep(300 * time.Millisecond)
			assert.Equal(t, up, limiter.Stats().QuotaStore.Up)
		})
	}
}

func TestCloseEndsTheProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(store)
		s.connect(func() error { return errors.New("refused") })
		limiter := sharing(t, s, 10, nil)
		burst(limiter, 1)
		require.NoError(t, limiter.Close())
		time.Sleep(time.Minute)
		assert.EqualValues(t, 1, s.calls.Load())
	})
}
