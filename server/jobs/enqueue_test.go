package jobs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

func TestARepeatGetsTheFirstAnswerInEveryState(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	repeats := func(name, id string, state State) {
		t.Helper()
		r.await(id, state)
		receipt, err := r.Enqueue(t.Context(), named("k", name))
		require.NoError(t, err)
		assert.Equal(t, Receipt{ID: id, Repeat: true}, receipt)
		_, err = r.Enqueue(t.Context(), Submission{IdempotencyKey: name, Key: "k", Payload: []byte("other")})
		require.ErrorIs(t, err, ErrKeyReused)
		_, err = r.Enqueue(t.Context(), named("other", name))
		require.ErrorIs(t, err, ErrKeyReused)
	}
	good, bad := r.add("k", "good"), r.add("k", "bad")
	repeats("good", good, Queued)

	proceed := make(chan struct{})
	r.work(func(_ context.Context, job Job) (any, error) {
		<-proceed
		if job.ID == bad {
			return nil, Permanent(errors.New("no"))
		}
		return nil, nil
	})
	repeats("good", good, Running)
	close(proceed)
	r.awaitDepth(0)
	repeats("good", good, Done)
	repeats("bad", bad, Dead)
	assert.Zero(t, r.count(&r.store.waiting))
}

func TestKeysAreScopedToTheCaller(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	for _, pair := range [][2]string{{"a", "bc"}, {"ab", "c"}, {"b", "bc"}, {"", "abc"}} {
		receipt, err := r.Enqueue(t.Context(), Submission{Caller: pair[0], IdempotencyKey: pair[1]})
		require.NoError(t, err)
		assert.False(t, receipt.Repeat, pair)
	}
}

func TestRacingRepeatsMakeOneJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	var j journal
	r.work(j.handle)
	for n := range 20 {
		name := fmt.Sprint(n)
		var senders sync.WaitGroup
		receipts := make([]Receipt, 8)
		for i := range receipts {
			senders.Go(func() {
				var err error
				receipts[i], err = r.Enqueue(t.Context(), named(name, name))
				assert.NoError(t, err)
			})
		}
		senders.Wait()
		r.awaitDepth(0)
		assert.Len(t, j.of(name), 1)
		for _, receipt := range receipts {
			assert.Equal(t, receipts[0].ID, receipt.ID)
		}
	}
	assert.EqualValues(t, 20, r.Stats().Accepted)
}

func TestAnExpiredKeyMakesANewJobWithANewID(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	assert.Equal(t, 8*24*time.Hour, r.store.progress.stream.CachedInfo().Config.MaxAge)
	assert.Zero(t, r.store.waiting.stream.CachedInfo().Config.MaxAge)
	first := r.finishAndClose("k", "a")

	r = join(t, r.conn, Config{MaxAge: time.Millisecond, KeyTTL: 200 * time.Millisecond})
	require.NoError(t, r.Shrink(t.Context()))
	r.until("the key has expired", func() bool {
		_, err := r.Status(t.Context(), first)
		return errors.Is(err, ErrNotFound)
	})
	assert.NotEqual(t, first, r.add("k", "a"))
	_, err := r.Status(t.Context(), first)
	assert.ErrorIs(t, err, ErrNotFound)
}

func (r *rig) refuses(s Submission) {
	r.t.Helper()
	_, err := r.Enqueue(r.t.Context(), s)
	var refusal *admission.Refusal
	require.ErrorAs(r.t, err, &refusal)
	assert.Equal(r.t, ReasonBacklog, refusal.Reason)
	assert.GreaterOrEqual(r.t, refusal.RetryAfter, time.Second)
}

func TestAFullQueueRefusesAndEvictsNothing(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]Config{"count": {MaxJobs: 3}, "bytes": {MaxBytes: 10_000}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config)
			other := join(t, r.conn, config)
			big := func(name string) Submission {
				return Submission{IdempotencyKey: name, Key: "k", Payload: bytes.Repeat([]byte(name), 3000)}
			}
			for _, name := range []string{"a", "b", "c"} {
				_, err := r.Enqueue(t.Context(), big(name))
				require.NoError(t, err)
			}
			other.refuses(big("d"))
			receipt, err := other.Enqueue(t.Context(), big("a"))
			require.NoError(t, err)
			assert.True(t, receipt.Repeat)

			var j journal
			r.work(j.handle)
			r.awaitDepth(0)
			assert.Len(t, j.of("k"), 3)
			receipt, err = other.Enqueue(t.Context(), big("d"))
			require.NoError(t, err)
			assert.False(t, receipt.Repeat, "the refusal used up the key")
			assert.EqualValues(t, 1, other.Stats().Refused)
		})
	}
}

func TestLoweringABoundEvictsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	for n := range 5 {
		r.add("k", fmt.Sprint(n))
	}
	join(t, r.conn, Config{MaxJobs: 2}).refuses(named("k", "new"))
	assert.Equal(t, 5, r.count(&r.store.waiting))
}

func TestKeysAndDeadLettersAreBounded(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]Config{"keys": {MaxKeys: 2}, "dead": {MaxDead: 2}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config)
			first := r.add("", "a")
			r.add("", "b")
			r.work(func(context.Context, Job) (any, error) { return nil, Permanent(errors.New("no")) })
			r.until("both are counted", func() bool { s := r.Stats(); return s.Dead == 2 && s.Keys == 2 })
			assert.InDelta(t, 1, r.Stats().Fill, 0)
			r.refuses(named("", "c"))
			assert.Equal(t, first, r.add("", "a"))
		})
	}
}

func TestAnyBytesSurvive(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	got := make(chan Job)
	r.work(func(_ context.Context, job Job) (any, error) { got <- job; return nil, nil })
	for _, s := range []Submission{
		{Caller: "a.b *", IdempotencyKey: "> \r\n", Key: "São Paulo\r\nNats-Rollup: all\x00\xff", Payload: []byte{0, 255, '\r', '\n'}},
		{IdempotencyKey: "empty"},
		{IdempotencyKey: strings.Repeat("i", 255), Key: strings.Repeat("k", 1024), Payload: bytes.Repeat([]byte{7}, 512<<10)},
	} {
		_, err := r.Enqueue(t.Context(), s)
		require.NoError(t, err)
		job := receive(t, got)
		assert.Equal(t, s.Key, job.Key)
		assert.True(t, bytes.Equal(s.Payload, job.Payload))
	}
	_, err := r.Enqueue(t.Context(), Submission{IdempotencyKey: "big", Payload: make([]byte, 512<<10+1)})
	require.ErrorIs(t, err, ErrTooLarge)
	_, err = r.Enqueue(t.Context(), named(strings.Repeat("k", 1025), "long"))
	assert.EqualError(t, err, "Key must be at most 1024 bytes, got 1025")
}

func TestBadConfigNamesEachField(t *testing.T) {
	t.Parallel()
	conn := embed(t, t.TempDir()).Conn
	_, err := Open(t.Context(), conn, Config{Name: "a.b", Workers: -1, KeyTTL: time.Hour, MaxPayload: 9 << 20})
	for _, part := range []string{`Name must be`, `"a.b"`, "Workers must be positive", "KeyTTL must exceed", "max_payload"} {
		require.ErrorContains(t, err, part)
	}
	_, err = Open(t.Context(), conn, Config{Replicas: 3})
	assert.ErrorContains(t, err, "replicas")
}
