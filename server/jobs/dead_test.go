package jobs

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// kill works off the queue with a handler that gives up on every job, after spoiling its payload.
func (r *rig) kill() {
	stop := r.work(func(_ context.Context, job Job) (any, error) {
		clear(job.Payload)
		return nil, Permanent(errors.New("no"))
	})
	defer stop()
	r.awaitDepth(0)
}

func TestARedrivenJobRunsBehindThoseThatWait(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{MaxJobs: 2})
	a, b := r.add("k", "a"), r.add("k", "b")
	r.kill()
	letters := r.letters()
	require.Len(t, letters, 2)
	assert.Equal(t, DeadLetter{ID: a, Key: "k", Payload: []byte("a"), Attempts: 1, Error: "no", Died: letters[0].Died}, letters[0])

	require.NoError(t, r.Redrive(t.Context(), a))
	r.kill()
	r.add("k", "c")
	require.NoError(t, r.Redrive(t.Context(), a))
	assert.Equal(t, Status{State: Queued}, r.status(a))
	require.ErrorIs(t, r.Redrive(t.Context(), a), ErrNotFound)
	require.ErrorContains(t, r.Redrive(t.Context(), b), "backlog")
	require.Len(t, r.letters(), 1)

	var j journal
	r.work(j.handle)
	assert.Equal(t, 1, r.await(a, Done).Attempts)
	assert.Equal(t, []string{"c", "a"}, j.of("k"))

	require.NoError(t, r.Discard(t.Context(), b))
	assert.Empty(t, r.letters())
	assert.Equal(t, Dead, r.status(b).State)
	assert.ErrorIs(t, r.Discard(t.Context(), "*"), ErrNotFound)
}

func TestAnExpiredJobBecomesADeadLetter(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{MaxAge: 50 * time.Millisecond, Backoff: time.Hour})
	old := r.add("k", "old")
	time.Sleep(50 * time.Millisecond)
	r.work(func(context.Context, Job) (any, error) { return nil, errors.New("declined") })
	assert.Equal(t, Status{State: Dead, Error: "expired after 50ms"}, r.await(old, Dead))
	assert.Contains(t, r.await(r.add("k", "resting"), Dead).Error, "expired after 50ms")
	r.awaitDepth(0)
	assert.Len(t, r.letters(), 2)
}

func TestADeadLetterOutlivesItsKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	a, b := r.add("k", "a"), r.add("k", "b")
	r.kill()
	require.NoError(t, r.store.progress.stream.Purge(t.Context()))
	assert.Equal(t, Status{State: Dead, Attempts: 1, Error: "no"}, r.status(a))

	reused := r.add("k", "b")
	require.ErrorIs(t, r.Redrive(t.Context(), b), ErrKeyReused)
	require.NoError(t, r.Redrive(t.Context(), a))
	var j journal
	r.work(j.handle)
	r.await(a, Done)
	r.await(reused, Done)
	require.ErrorIs(t, r.Redrive(t.Context(), b), ErrKeyReused)
	assert.Equal(t, Dead, r.status(b).State)
}
