// Command jobs measures server/jobs beside bare JetStream with the same durability.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/server/jobs"
	"github.com/flyball/flyball/server/jobs/broker"
)

func main() {
	report.Main("jobs", "Durable jobs", func(ctx context.Context, r *report.Report) error {
		// Memory goes first, while the heap holds nothing left by other runs.
		for _, part := range []func(context.Context, *report.Report) error{memory, accept, drain} {
			if err := part(ctx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

const bareSubject = "bare"

// site is a fresh embedded broker, which syncs each write, with a default queue and a bare work-queue stream on it.
type site struct {
	queue  *jobs.Queue
	js     jetstream.JetStream
	stream jetstream.Stream
}

func withSite(ctx context.Context, use func(*site) error) (err error) {
	dir, err := os.MkdirTemp("", "flyball-bench-jobs")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	b, err := broker.Embed(dir)
	if err != nil {
		return err
	}
	defer b.Close()
	var s site
	if s.queue, err = jobs.Open(ctx, b.Conn, jobs.Config{Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return err
	}
	defer s.queue.Close()
	if s.js, err = jetstream.New(b.Conn); err != nil {
		return err
	}
	s.stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{Name: bareSubject, Retention: jetstream.WorkQueuePolicy})
	if err != nil {
		return err
	}
	return use(&s)
}

// enqueue sends job n, spread over the given number of keys.
func (s *site) enqueue(ctx context.Context, n, keys int, payload []byte) error {
	_, err := s.queue.Enqueue(ctx, jobs.Submission{IdempotencyKey: fmt.Sprint(n), Key: fmt.Sprint(n % keys), Payload: payload})
	return err
}

// each calls do for 0 to count-1, from several goroutines.
func each(goroutines, count int, do func(n int) error) error {
	var next atomic.Int64
	var group errgroup.Group
	for range goroutines {
		group.Go(func() error {
			for n := int(next.Add(1)) - 1; n < count; n = int(next.Add(1)) - 1 {
				if err := do(n); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func size(bytes int) string {
	if bytes < 1<<10 {
		return fmt.Sprintf("%d B", bytes)
	}
	return fmt.Sprintf("%d KiB", bytes>>10)
}
