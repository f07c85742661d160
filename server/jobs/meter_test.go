package jobs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

var epoch = time.Unix(1000, 0)

// steady is a Queue, without a broker, that has seen ten seconds at these rates and now holds depth jobs.
func steady(t *testing.T, in, out uint64, depth int64, oldest time.Duration) *Queue {
	q := &Queue{}
	require.NoError(t, q.config.complete(0))
	q.meter.occupy(epoch.Add(-time.Minute), 2)
	for second := range uint64(11) {
		at := epoch.Add(time.Duration(second)*time.Second - 10*time.Second)
		q.meter.record(reading{at: at, in: in * second, out: out * second, size: size{jobs: depth}, oldest: at.Add(-oldest)})
	}
	return q
}

func TestDrainComesFromSpareCapacity(t *testing.T) {
	for _, c := range []struct {
		in, out      uint64
		depth        int64
		oldest, want time.Duration
	}{
		{0, 100, 1000, time.Minute, 10 * time.Second},
		{90, 100, 1000, time.Minute, 100 * time.Second},
		{100, 100, 1000, time.Minute, Forever},
		{150, 100, 1000, time.Minute, Forever},
		{0, 0, 1, time.Minute, Forever},
		{100, 100, 3, time.Millisecond, 0},
		{0, 0, 0, 0, 0},
	} {
		q := steady(t, c.in, c.out, c.depth, c.oldest)
		s := q.meter.stats(epoch, &q.config)
		assert.Equal(t, c.want, s.Drain, c)
		assert.InDeltaSlice(t, []float64{float64(c.in), float64(c.out), 0.25}, []float64{s.InRate, s.OutRate, s.WorkerUse}, 1e-9)
	}
}

func TestRetryAfterFollowsTheBacklog(t *testing.T) {
	for out, want := range map[uint64]time.Duration{0: maxRetryAfter, 1: maxRetryAfter, 20: 5 * time.Second, 5000: minRetryAfter} {
		var refusal *admission.Refusal
		require.ErrorAs(t, steady(t, out, out, 1000, time.Minute).backlogRefusal(), &refusal)
		assert.True(t, want <= refusal.RetryAfter && refusal.RetryAfter <= 2*want, "%d a second: %v", out, refusal.RetryAfter)
	}
}

func TestAgeKeepsRisingWhileNothingStarts(t *testing.T) {
	q := steady(t, 0, 0, 5, time.Minute)
	for n := range time.Duration(100) {
		q.meter.start(epoch, n*time.Second)
	}
	assert.Equal(t, admission.Percentiles{P50: 50 * time.Second, P90: 90 * time.Second, P99: 99 * time.Second},
		q.meter.stats(epoch, &q.config).Age)
	assert.Equal(t, 2*time.Minute, q.meter.stats(epoch.Add(time.Minute), &q.config).Age.P50)
}
