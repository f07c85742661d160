package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errCut = errors.New("cut off from the broker")

// interceptor stands between a table and each write that it makes.
type interceptor func(write func() error) error

type interceptedJS struct {
	jetstream.JetStream
	around interceptor
}

func (i interceptedJS) PublishMsg(ctx context.Context, msg *nats.Msg, opts ...jetstream.PublishOpt) (ack *jetstream.PubAck, err error) {
	err = i.around(func() (err error) { ack, err = i.JetStream.PublishMsg(ctx, msg, opts...); return err })
	return ack, err
}

type interceptedStream struct {
	jetstream.Stream
	around interceptor
}

func (i interceptedStream) DeleteMsg(ctx context.Context, seq uint64) error {
	return i.around(func() error { return i.Stream.DeleteMsg(ctx, seq) })
}

func (i interceptedStream) Purge(ctx context.Context, opts ...jetstream.StreamPurgeOpt) error {
	return i.around(func() error { return i.Stream.Purge(ctx, opts...) })
}

// intercept must come before the rig is used. It stops the rig's measurements, which read the tables.
func (r *rig) intercept(around interceptor, tables ...*table) {
	require.NoError(r.t, r.Close())
	for _, t := range tables {
		t.js, t.stream = interceptedJS{t.js, around}, interceptedStream{t.stream, around}
	}
}

// story takes one key through every kind of write: a retry, a death, a redrive and success. A process can pick it up
// from any point. It returns early if ctx ends.
type story struct {
	journal
	redriven atomic.Bool
	ids      [3]string
}

func (s *story) handle(ctx context.Context, job Job) (any, error) {
	switch name := string(job.Payload); {
	case name == "0" && job.Attempt == 1:
		return nil, errors.New("not yet")
	case name == "1" && !s.redriven.Load():
		return nil, Permanent(errors.New("no"))
	}
	return s.journal.handle(ctx, job)
}

func (s *story) tell(ctx context.Context, r *rig) {
	persist := func(step func() error) {
		r.until("the step succeeds", func() bool { return ctx.Err() != nil || step() == nil })
	}
	drain := func() {
		defer r.work(s.handle)()
		r.until("the queue is empty", func() bool { return ctx.Err() != nil || r.count(&r.store.waiting) == 0 })
	}
	for n := range s.ids {
		persist(func() error {
			receipt, err := r.Enqueue(ctx, named("k", fmt.Sprint(n)))
			if err == nil {
				assert.Contains(r.t, []string{"", receipt.ID}, s.ids[n], "a repeat got another ID")
				s.ids[n] = receipt.ID
			}
			return err
		})
	}
	drain()
	if ctx.Err() == nil && !s.redriven.Swap(true) {
		require.Len(r.t, r.letters(), 1)
	}
	persist(func() error {
		if err := r.Redrive(ctx, s.ids[1]); !errors.Is(err, ErrNotFound) {
			return err
		}
		return nil
	})
	drain()
}

func (s *story) check(t *testing.T, r *rig, mostRuns int) {
	runs := s.of("k")
	assert.LessOrEqual(t, len(runs), mostRuns)
	assert.Equal(t, []string{"0", "2", "1"}, slices.Compact(runs))
	for _, id := range s.ids {
		assert.Equal(t, Done, r.status(id).State)
	}
	assert.Empty(t, r.letters())
}

// storyWrites is the least that a story makes: 3 accepts, 5 attempts of 2 writes, 4 removals, a letter and a redrive of 2.
const storyWrites = 20

func eachWrite(t *testing.T, test func(t *testing.T, conn *nats.Conn, config Config, nth int64)) {
	t.Parallel()
	conn := embed(t, t.TempDir()).Conn
	var cases sync.WaitGroup
	slots := make(chan struct{}, 4)
	for nth := int64(1); nth <= storyWrites; nth++ {
		slots <- struct{}{}
		cases.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint(nth), func(t *testing.T) { test(t, conn, Config{Name: fmt.Sprint(nth), Grace: time.Millisecond}, nth) })
		})
	}
	cases.Wait()
}

func TestAProcessMayDieAfterAnyWrite(t *testing.T) {
	eachWrite(t, func(t *testing.T, conn *nats.Conn, config Config, nth int64) {
		doomed := join(t, conn, config)
		life, die := context.WithCancel(t.Context())
		var writes atomic.Int64
		doomed.intercept(func(write func() error) error {
			n := writes.Add(1)
			if n < nth {
				return write()
			}
			if n == nth {
				_ = write()
				die()
			}
			return errCut
		}, &doomed.store.waiting, &doomed.store.progress, &doomed.store.dead)
		var s story
		s.tell(life, doomed)
		require.Error(t, life.Err(), "the story has fewer writes than expected")

		successor := join(t, conn, config)
		s.tell(t.Context(), successor)
		s.check(t, successor, 4)
	})
}

func TestALostAnswerRepeatsNoJob(t *testing.T) {
	eachWrite(t, func(t *testing.T, conn *nats.Conn, config Config, nth int64) {
		r := join(t, conn, config)
		var writes atomic.Int64
		r.intercept(func(write func() error) error {
			if err := write(); writes.Add(1) != nth {
				return err
			}
			return errCut
		}, &r.store.waiting, &r.store.progress, &r.store.dead)
		var s story
		s.tell(t.Context(), r)
		s.check(t, r, 3)
		assert.Equal(t, 2, r.status(s.ids[0]).Attempts)
	})
}

func TestARepeatStoredJustAfterTheFirstJobFinishedNeverRuns(t *testing.T) {
	t.Parallel()
	for _, dies := range []bool{false, true} {
		r := newRig(t, Config{})
		var j journal
		r.work(j.handle)
		var first string
		late := join(t, r.conn, Config{})
		late.intercept(func(write func() error) error {
			if first == "" {
				first = r.add("k", "a")
				r.awaitDepth(0)
			}
			if err := write(); !dies {
				return err
			}
			return errCut
		}, &late.store.waiting)

		_, err := late.Enqueue(t.Context(), Submission{IdempotencyKey: "a", Key: "k", Payload: []byte("other")})
		require.ErrorIs(t, err, map[bool]error{false: ErrKeyReused, true: errCut}[dies])
		assert.Equal(t, Done, r.status(first).State)
		r.awaitDepth(0)
		assert.Equal(t, []string{"a"}, j.of("k"))
	}
}

func TestAJobThatKeepsKillingItsProcessBecomesADeadLetter(t *testing.T) {
	t.Parallel()
	config := Config{MaxAttempts: 3, Grace: time.Millisecond}
	r := newRig(t, config)
	poison, next := r.add("k", "poison"), r.add("k", "next")
	for range config.MaxAttempts {
		doomed := join(t, r.conn, config)
		life, die := context.WithCancel(t.Context())
		doomed.intercept(func(write func() error) error {
			if life.Err() != nil {
				return errCut
			}
			return write()
		}, &doomed.store.progress)
		require.NoError(t, doomed.Work(life, func(context.Context, Job) (any, error) { die(); return nil, nil }))
	}
	var j journal
	r.work(j.handle)
	r.await(next, Done)
	assert.Contains(t, r.await(poison, Dead).Error, "may have taken effect")
	assert.Equal(t, []string{"next"}, j.of("k"))
}

func TestARedriveMayOvertakeTheRemovalOfTheJobThatDied(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	id := r.add("k", "a")
	doomed := join(t, r.conn, Config{})
	doomed.intercept(func(func() error) error { return errCut }, &doomed.store.waiting)
	stop := doomed.work(func(context.Context, Job) (any, error) { return nil, Permanent(errors.New("no")) })
	r.until("the letter is written", func() bool { return r.count(&r.store.dead) == 1 })
	stop()

	require.NoError(t, r.Redrive(t.Context(), id))
	var j journal
	r.work(j.handle)
	r.await(id, Done)
	assert.Empty(t, r.letters())
}
