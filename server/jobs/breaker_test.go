package jobs

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errDown = Unavailable(errors.New("down"))

// timedBreaker is a breaker in virtual time, where each attempt takes a millisecond.
type timedBreaker struct{ *breaker }

func withBreaker(t *testing.T, test func(*testing.T, timedBreaker)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, timedBreaker{&breaker{probe: time.Second, logger: slog.New(slog.DiscardHandler)}})
	})
}

func (b timedBreaker) attempt(job *history, err error) (outage bool) {
	time.Sleep(time.Millisecond)
	began := time.Now()
	time.Sleep(time.Millisecond)
	return b.record(job, began, err)
}

func (b timedBreaker) trip() (failed []*history) {
	for !b.paused() {
		failed = append(failed, &history{})
		b.attempt(failed[len(failed)-1], errDown)
	}
	return failed
}

func lineUp(jobs ...history) *readyHeap {
	ready := &readyHeap{}
	for rank, job := range jobs {
		heap.Push(ready, &keyQueue{rank: uint64(rank), history: job})
	}
	return ready
}

func TestAPauseIsTestedAtOnceAndThenEachSecond(t *testing.T) {
	withBreaker(t, func(t *testing.T, b timedBreaker) {
		for range 100 {
			require.False(t, b.attempt(&history{}, errors.New("the job's own fault")))
		}
		failed := b.trip()
		require.Len(t, failed, tripAfter)

		ready := lineUp(*failed[0], history{}, history{}, *failed[1])
		var probes []int
		for ms := range 3000 {
			if i := b.choose(ready); i >= 0 {
				assert.Equal(t, 2, i, "the newest job that has not failed")
				probes = append(probes, ms)
			}
			time.Sleep(time.Millisecond)
		}
		assert.Equal(t, []int{0, 63, 188, 438, 938, 1938, 2938}, probes)
		b.skipped()
		assert.Equal(t, 2, b.choose(ready), "a probe that did not run is made again")

		b.attempt(&history{}, nil)
		for _, want := range []float64{0, 0.2, 0.4, 0.6, 0.8, 1, 1} {
			assert.InDelta(t, want, b.room(), 0.01)
			time.Sleep(time.Second)
		}
	})
}

func TestAFreshJobNeverWaitsForTheProbesOfFailedOnes(t *testing.T) {
	withBreaker(t, func(t *testing.T, b timedBreaker) {
		failed := *b.trip()[0]
		for _, want := range []int{-1, 0, -1, 0} {
			time.Sleep(time.Second / 2)
			assert.Equal(t, want, b.choose(lineUp(failed)))
		}
		assert.Equal(t, 1, b.choose(lineUp(failed, history{})))
	})
}

func TestAJobIsBlamedOnceAnotherGetsThrough(t *testing.T) {
	withBreaker(t, func(t *testing.T, b timedBreaker) {
		bad := b.trip()[0]
		b.attempt(&history{}, nil)
		assert.InDelta(t, 1, b.room(), 0, "a wrong guess costs no ramp")
		for range 2 * tripAfter {
			assert.False(t, b.attempt(bad, errDown))
		}
		require.False(t, b.paused())
		b.trip()
		assert.True(t, b.attempt(bad, errDown), "no attempt is spent in a pause")
		began := time.Now()
		b.attempt(&history{}, nil)
		assert.True(t, b.record(bad, began, errDown), "nor one that began in it")
	})
}

func TestAJobIsNotBlamedForAnOutage(t *testing.T) {
	for name, between := range map[string]func(b timedBreaker, before time.Time, other *history){
		"a job that began before it succeeds": func(b timedBreaker, before time.Time, _ *history) { b.record(&history{}, before, nil) },
		"a job fails in another way":          func(b timedBreaker, _ time.Time, _ *history) { b.attempt(&history{}, Permanent(errCut)) },
		"it ends, and another begins":         func(b timedBreaker, _ time.Time, other *history) { b.attempt(other, nil) },
	} {
		withBreaker(t, func(t *testing.T, b timedBreaker) {
			before := time.Now()
			failed := b.trip()
			between(b, before, failed[1])
			for range tripAfter {
				assert.True(t, b.attempt(failed[0], errDown), name)
			}
			assert.True(t, b.paused(), name)
		})
	}
}

func failTheBad(_ context.Context, job Job) (any, error) {
	if strings.HasPrefix(string(job.Payload), "bad") {
		return nil, Unavailable(errors.New("CHECK constraint failed"))
	}
	return nil, nil
}

func TestBadJobsMarkedUnavailableHoldUpNoOthersAndEndAsDeadLetters(t *testing.T) {
	t.Parallel()
	// The bad jobs fill the prefetch several times over, and go first.
	r := newRig(t, Config{MaxAttempts: 3, Prefetch: 4, Probe: 10 * time.Millisecond})
	for n := range 20 {
		r.add("", fmt.Sprint("bad", n))
	}
	r.work(failTheBad)
	r.until("all have failed", func() bool { return r.count(&r.store.progress) == 20 && r.Stats().Paused })
	sent := 0
	r.until("the bad jobs are dead", func() bool {
		sent++
		assert.Equal(t, 1, r.await(r.add("", fmt.Sprint("good", sent)), Done).Attempts)
		return r.count(&r.store.dead) == 20
	})
	assert.False(t, r.Stats().Paused)
	for _, letter := range r.letters() {
		assert.Equal(t, []any{3, "CHECK constraint failed"}, []any{letter.Attempts, letter.Error})
	}
}
