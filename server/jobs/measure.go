package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const measureInterval = 500 * time.Millisecond

func (q *Queue) keepMeasuring(ctx context.Context) {
	for sleep(ctx, measureInterval) {
		if err := q.measure(ctx); err != nil && ctx.Err() == nil {
			q.meter.brokerUp.Store(false)
			q.warn("the broker does not answer", err)
		}
	}
}

// measure gives the meter a reading. It also restores the streams' limits, and follows a change of their
// replicas, whoever has edited them.
func (q *Queue) measure(ctx context.Context) error {
	reading := reading{accepted: q.meter.accepted.Load(), acceptedBytes: q.meter.acceptedBytes.Load()}
	waiting, err := q.store.waiting.adjust(ctx, raiseLimits)
	if err != nil {
		return err
	}
	reading.at = time.Now()
	progress, err := q.store.progress.adjust(ctx, raiseLimits)
	if err != nil {
		return err
	}
	dead, err := q.store.dead.adjust(ctx, raiseLimits)
	if err != nil {
		return err
	}
	if _, err = q.store.leases.adjust(ctx, raiseLimits); errors.Is(err, jetstream.ErrStreamNotFound) {
		// An embedded broker keeps them in memory, and has restarted. Workers write the roster again.
		_, err = q.store.leases.create(ctx)
	}
	if err != nil {
		return err
	}
	reading.in, reading.out, reading.oldest = waiting.LastSeq, waiting.LastSeq-waiting.Msgs, waiting.FirstTime
	reading.size = size{
		jobs: int64(waiting.Msgs), bytes: int64(waiting.Bytes), keys: int64(progress.Msgs),
		dead: int64(dead.Msgs), deadBytes: int64(dead.Bytes),
	}
	q.meter.record(reading)
	return nil
}
