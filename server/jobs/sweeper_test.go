package jobs

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// span is the sequence numbers from first to last.
func span(first, last uint64) (seqs []uint64) {
	for seq := first; seq <= last; seq++ {
		seqs = append(seqs, seq)
	}
	return seqs
}

// stored lists the sequence numbers in waiting.
func (r *rig) stored() (seqs []uint64) {
	for seq := uint64(0); ; seqs = append(seqs, seq) {
		msg, err := r.store.waiting.after(r.t.Context(), seq)
		require.NoError(r.t, err)
		if msg == nil {
			return seqs
		}
		seq = msg.Sequence
	}
}

func TestASweepRemovesExactlyTheDoneJobs(t *testing.T) {
	t.Parallel()
	conn := embed(t, t.TempDir()).Conn
	for name, c := range map[string]struct {
		earlier, done, left []uint64
		denyPurge           bool
		writes              int64
	}{
		"all":                  {done: span(1, 40), writes: 2},
		"too-few-to-purge":     {done: span(1, 5), left: span(6, 40), writes: 5},
		"around-a-running-job": {done: append(span(31, 33), span(1, 29)...), left: append([]uint64{30}, span(34, 40)...), writes: 5},
		"behind-a-failing-job": {done: span(2, 40), left: []uint64{1}, writes: 39},
		"across-earlier-gaps":  {earlier: []uint64{2, 4}, done: append([]uint64{1, 3}, span(5, 39)...), left: []uint64{40}, writes: 2},
		"purge-denied":         {done: span(1, 39), left: []uint64{40}, denyPurge: true, writes: 40},
	} {
		t.Run(name, func(t *testing.T) {
			r := join(t, conn, Config{Name: name})
			for n := range 40 {
				r.add("k", fmt.Sprint(n))
			}
			r.operate(&r.store.waiting, func(config *jetstream.StreamConfig) { config.DenyPurge = c.denyPurge })
			s := newSweeper(r.Queue)
			require.NoError(t, s.remove(t.Context(), c.earlier, nil))
			var writes atomic.Int64
			r.intercept(func(write func() error) error { writes.Add(1); return write() }, &r.store.waiting)

			require.NoError(t, s.remove(t.Context(), c.done, c.earlier))
			assert.Equal(t, c.left, r.stored())
			assert.Equal(t, c.writes, writes.Load())
		})
	}
}

func TestARetriedSweepSparesAJobThatHasTakenADoneJobsNumber(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	done := r.add("k", "done")
	r.add("k", "new")
	newSweeper(r.Queue).retry(t.Context(), []doneJob{{done, 1}, {newID("", "lost"), 2}, {newID("", "gone"), 3}})
	assert.Equal(t, []uint64{2}, r.stored())
}

func TestASmallQueueIsSweptWithoutWaiting(t *testing.T) {
	for _, c := range []struct {
		config Config
		due    int
	}{{Config{}, 0}, {Config{MaxJobs: 50}, 1}, {Config{MaxBytes: 50_000}, 1}} {
		require.NoError(t, c.config.complete(0))
		s := newSweeper(&Queue{config: c.config})
		s.add(&entry{payload: make([]byte, 1000)})
		assert.Len(t, s.due, c.due)
	}
}

func TestDoneJobsThatACrashLeftUnsweptDoNotRunAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	var names []string
	for n := range 3 * minPurge {
		names = append(names, fmt.Sprint(n))
		r.add("k", names[n])
	}
	var j journal
	doomed := join(t, r.conn, Config{})
	doomed.intercept(func(func() error) error { return errCut }, &doomed.store.waiting)
	stop := doomed.work(j.handle)
	r.until("all have run", func() bool { return slices.Equal(names, j.of("k")) })
	stop()
	require.Len(t, r.stored(), len(names))

	r.work(j.handle)
	r.awaitDepth(0)
	assert.Equal(t, names, j.of("k"))
}
