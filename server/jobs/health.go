package jobs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// stallAfter is far longer than a healthy write takes. A caller who leaves sooner says nothing about the broker.
	stallAfter = time.Second
	// failureTTL is how long a failed write stands for the broker's state, unless another succeeds.
	failureTTL = 2 * brokerTimeout
)

// write makes one write and remembers how it went, because a broker that cannot store still answers every read.
func (t *table) write(ctx context.Context, do func(context.Context) error) error {
	disk := t.disk()
	if disk.Err() != nil {
		return context.Cause(disk)
	}
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	defer context.AfterFunc(disk, cancel)()
	err := do(limited)
	switch {
	case err == nil:
		t.failed.Store(nil)
	case errors.Is(err, errConflict), errors.Is(err, errFull):
	case disk.Err() != nil:
		return context.Cause(disk)
	case ctx.Err() == nil || time.Since(began) > stallAfter:
		t.failed.Store(new(time.Now()))
	}
	return err
}

// disk ends when an embedded broker can no longer write the table's files. Any other just stops answering writes.
func (t *table) disk() context.Context {
	embedded, ok := t.js.Conn().Opts.InProcessServer.(interface{ Disk() context.Context })
	if !ok || t.want.Storage != jetstream.FileStorage {
		return context.Background()
	}
	return embedded.Disk()
}

// failing reports whether writes are thought to fail now.
func (s *store) failing() bool {
	return slices.ContainsFunc(s.tables(), func(t *table) bool {
		failed := t.failed.Load()
		return failed != nil && time.Since(*failed) < failureTTL || t.disk().Err() != nil
	})
}
