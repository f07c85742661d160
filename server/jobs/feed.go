package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// feedBatch headers are asked for at a time, about 100 KB.
	feedBatch = 256
	// feedHeartbeat finds a feed whose node has died within two of these.
	feedHeartbeat = time.Second
	// feedIdle is how long the broker keeps the consumer of a feed that has stopped asking.
	feedIdle = time.Minute
)

var errFeedGap = errors.New("the broker's feed skipped a message")

// feed adds the waiting jobs to the scheduler, from the oldest on whenever this process gains partitions. That is
// also how the jobs of a process that died are delivered again.
func (w *worker) feed(ctx context.Context) {
	stop := func() {}
	for {
		select {
		case <-ctx.Done():
			stop()
			return
		case <-w.scheduler.restartFeed:
			stop()
			generation := w.scheduler.currentGeneration()
			stop = spawn(ctx, func(ctx context.Context) {
				for next := uint64(1); ; {
					if err := w.follow(ctx, generation, &next); ctx.Err() == nil {
						w.warn("reading the queue failed", err)
					}
					if !sleep(ctx, retryPause) {
						return
					}
				}
			})
		}
	}
}

// follow reads the headers of waiting jobs from *next on, until something fails.
func (w *worker) follow(ctx context.Context, generation int, next *uint64) error {
	stream := w.store.waiting.stream
	creating, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	consumer, err := stream.CreateConsumer(creating, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: *next, HeadersOnly: true,
		AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: feedIdle,
	})
	if err != nil {
		return err
	}
	defer func() {
		deleting, cancel := context.WithTimeout(context.WithoutCancel(ctx), retryPause)
		defer cancel()
		_ = stream.DeleteConsumer(deleting, consumer.CachedInfo().Name) // Failing that, it goes after feedIdle.
	}()
	messages, err := consumer.Messages(jetstream.PullMaxMessages(feedBatch), jetstream.PullHeartbeat(feedHeartbeat))
	if err != nil {
		return err
	}
	defer messages.Stop()

	for delivered := uint64(1); ; delivered++ {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		if meta.Sequence.Consumer != delivered {
			return errFeedGap
		}
		*next = meta.Sequence.Stream + 1
		w.scheduler.add(generation, keyHash(msg.Headers()), meta.Sequence.Stream)
		for w.scheduler.full() {
			select {
			case <-w.scheduler.resumeFeed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}
