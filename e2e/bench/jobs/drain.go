package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/server/jobs"
)

// workers is the queue's default, given to the bare consumer too.
const workers = 8

// backlog is jobs to work off. If it is blocked, a job that keeps failing stands at its head, with a key of its own.
type backlog struct {
	bytes, keys, count int
	blocked            bool
}

func drain(ctx context.Context, r *report.Report) error {
	var rows [][]string
	worst := math.Inf(1)
	for _, c := range []backlog{
		{200, 100, 1500, false}, {200, 1, 600, false}, {256 << 10, 100, 150, false}, {200, 15_000, 15_000, false}, {200, 100, 1500, true},
	} {
		r.Progress("draining %s on %d keys", size(c.bytes), c.keys)
		payload := random(c.bytes)
		rates, err := race(ctx, c.count,
			func(s *site) (time.Duration, error) { return s.drainBare(ctx, c.count, min(c.keys, workers), payload) },
			func(s *site) (time.Duration, error) { return s.drainQueue(ctx, c, payload) })
		if err != nil {
			return err
		}
		worst = min(worst, rates[1]/rates[0])
		count := fmt.Sprint(c.count)
		if c.blocked {
			count += ", behind one that keeps failing"
		}
		rows = append(rows, []string{size(c.bytes), count, fmt.Sprint(c.keys), fmt.Sprintf("%.0f", rates[0]), versus(rates[1], rates[0])})
	}
	r.Text("Jobs finished a second from a backlog, with a handler that does nothing and %d workers, measured in the same way. "+
		"The bare consumer confirms each acknowledgement and stores no status or result. It keeps order only in the row "+
		"with one key, by `MaxAckPending` 1. It makes one synced write for a job and the queue makes two, the start and the "+
		"outcome, so about 0.5 x is the most that a disk allows. Done jobs are removed in batches, but behind a job that "+
		"is not done, each takes a third write.", workers)
	r.Table([]string{"Payload", "Jobs", "Keys", "Bare JetStream", "`Work`"}, rows)
	r.Target("`Work` against a bare consumer, worst row", "at least 0.5 x", fmt.Sprintf("%.2f x", worst), worst >= 0.5)
	return nil
}

func (s *site) drainQueue(ctx context.Context, b backlog, payload []byte) (time.Duration, error) {
	const failing = "failing"
	if b.blocked {
		if _, err := s.queue.Enqueue(ctx, jobs.Submission{IdempotencyKey: failing, Key: failing}); err != nil {
			return 0, err
		}
	}
	if err := each(workers, b.count, func(n int) error { return s.enqueue(ctx, n, b.keys, payload) }); err != nil {
		return 0, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var done atomic.Int64
	began := time.Now()
	err := s.queue.Work(ctx, func(_ context.Context, job jobs.Job) (any, error) {
		if job.Key == failing {
			return nil, errors.New("declined")
		}
		if done.Add(1) == int64(b.count) {
			stop()
		}
		return nil, nil
	})
	return time.Since(began), err
}

func (s *site) drainBare(ctx context.Context, count, concurrency int, payload []byte) (time.Duration, error) {
	if err := each(workers, count, func(int) error { _, err := s.js.Publish(ctx, bareSubject, payload); return err }); err != nil {
		return 0, err
	}
	config := jetstream.ConsumerConfig{Durable: "bare"}
	if concurrency == 1 {
		config.MaxAckPending = 1
	}
	began := time.Now()
	consumer, err := s.stream.CreateConsumer(ctx, config)
	if err != nil {
		return 0, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(8 << 20))
	if err != nil {
		return 0, err
	}
	defer messages.Stop()
	var acks errgroup.Group
	acks.SetLimit(concurrency)
	for range count {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return 0, err
		}
		acks.Go(func() error { return msg.DoubleAck(ctx) })
	}
	err = acks.Wait()
	return time.Since(began), err
}
