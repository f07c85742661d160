package jobs

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"
)

// logInterval spaces log lines of one kind. Stats has the counts.
const logInterval = 5 * time.Second

// Queue is one process's handle on a queue. It is safe for concurrent use.
type Queue struct {
	config    Config
	store     *store
	meter     meter
	accepting chan struct{}
	worker    atomic.Pointer[worker]

	warnings, deadWarnings rate.Sometimes
	stopMeasuring          func()
}

// Open creates the queue's streams, or opens them with all that they hold: it raises KeyTTL and Replicas to the
// Config's, and never lowers them. It waits for a cluster that has no leader yet, for a minute or until ctx ends. The
// connection stays the caller's, to close after the Queue.
func Open(ctx context.Context, conn *nats.Conn, config Config) (*Queue, error) {
	if err := config.complete(conn.MaxPayload()); err != nil {
		return nil, err
	}
	q := &Queue{config: config, accepting: make(chan struct{}, maxAccepting)}
	q.warnings.Interval, q.deadWarnings.Interval = logInterval, logInterval
	var err error
	if q.store, err = openStore(ctx, conn, config); err == nil {
		err = q.measure(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("jobs: open queue %q: %w", config.Name, err)
	}
	if kept := q.store.progress.stream.CachedInfo().Config.MaxAge; kept != config.KeyTTL {
		config.Logger.Info("jobs: the queue keeps keys for longer than Config.KeyTTL, until Shrink is called", "ttl", kept)
	}
	q.stopMeasuring = spawn(context.WithoutCancel(ctx), q.keepMeasuring)
	return q, nil
}

// Shrink lowers the queue's KeyTTL and Replicas to this Config's. Older keys are forgotten at once, and a repeat of
// one is a new job. Call it once every process has this Config, or another will raise them again.
func (q *Queue) Shrink(ctx context.Context) error {
	for _, t := range q.store.tables() {
		if _, err := t.adjust(ctx, shrink); err != nil {
			return fmt.Errorf("jobs: shrink stream %s: %w", t.want.Name, err)
		}
	}
	return nil
}

// Close frees the handle and leaves the jobs with the broker. Call it after Work has returned.
func (q *Queue) Close() error {
	q.stopMeasuring()
	return nil
}

// warn logs trouble that is being retried, at most once in a while: a broker that is away fails every call.
func (q *Queue) warn(what string, err error) {
	q.warnings.Do(func() { q.config.Logger.Warn("jobs: "+what, "error", err) })
}
