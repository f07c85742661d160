package crash

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/jobs"
	"github.com/flyball/flyball/server/jobs/broker"
)

func TestWorkersGoOnWhileReplicasChange(t *testing.T) {
	t.Parallel()
	b, err := broker.Connect(startCluster(t).urls)
	require.NoError(t, err)
	t.Cleanup(func() { b.Close() })
	js, err := jetstream.New(b.Conn)
	require.NoError(t, err)
	ctx := t.Context()
	eventually := func(check func(*assert.CollectT)) { require.EventuallyWithT(t, check, patience, 50*time.Millisecond) }

	const lease = 2 * time.Second
	open := func(replicas int) *jobs.Queue {
		queue, err := jobs.Open(ctx, b.Conn, jobs.Config{Replicas: replicas, Lease: lease, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		t.Cleanup(func() { queue.Close() })
		return queue
	}
	eachStream := func(do func(*assert.CollectT, jetstream.StreamConfig)) {
		for _, part := range []string{"waiting", "progress", "dead", "leases"} {
			eventually(func(try *assert.CollectT) {
				stream, err := js.Stream(ctx, "flyball_jobs_"+part)
				require.NoError(try, err)
				do(try, stream.CachedInfo().Config)
			})
		}
	}
	queue := open(1)
	var working sync.WaitGroup
	working.Go(func() {
		assert.NoError(t, queue.Work(ctx, func(context.Context, jobs.Job) (any, error) { return nil, nil }))
	})
	t.Cleanup(working.Wait)

	sent := 0
	worksWith := func(replicas int) {
		eachStream(func(try *assert.CollectT, config jetstream.StreamConfig) {
			assert.Equal(try, replicas, config.Replicas)
			assert.Equal(try, replicas == 1, config.AllowDirect, "a replica that lags could answer a direct read")
		})
		time.Sleep(lease) // A worker that cannot renew its lease goes on for this long.
		sent++
		eventually(func(try *assert.CollectT) {
			receipt, err := queue.Enqueue(ctx, jobs.Submission{IdempotencyKey: fmt.Sprint(sent)})
			require.NoError(try, err)
			status, err := queue.Status(ctx, receipt.ID)
			require.NoError(try, err)
			assert.Equal(try, jobs.Done, status.State)
		})
	}

	require.NoError(t, open(3).Close())
	require.NoError(t, open(1).Close())
	worksWith(3)

	eventually(func(try *assert.CollectT) { assert.NoError(try, queue.Shrink(ctx)) })
	worksWith(1)

	eachStream(func(try *assert.CollectT, config jetstream.StreamConfig) {
		config.Replicas = 3
		_, err := js.UpdateStream(ctx, config)
		assert.NoError(try, err)
	})
	worksWith(3)
}
