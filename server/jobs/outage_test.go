package jobs

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/jobs/broker"
)

// remote is a broker that can be restarted under a connection. It is dialled in process, so it needs no port.
type remote struct{ atomic.Pointer[server.Server] }

func (r *remote) Dial(string, string) (net.Conn, error) { return r.Load().InProcessConn() }

func (r *remote) start(t *testing.T, dir string) {
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir, JetStreamMaxStore: 1 << 40})
	require.NoError(t, err)
	s.Start()
	require.True(t, s.ReadyForConnections(patience))
	r.Store(s)
}

func (r *remote) stop() {
	r.Load().Shutdown()
	r.Load().WaitForShutdown()
}

func TestWorkRidesOutARestartOfTheBroker(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var node remote
	node.start(t, dir)
	t.Cleanup(node.stop)
	b, err := broker.Connect("nats://127.0.0.1", nats.SetCustomDialer(&node), nats.Timeout(patience))
	require.NoError(t, err)
	t.Cleanup(func() { b.Close() })
	r := join(t, b.Conn, Config{Lease: time.Minute})

	var j journal
	started, proceed := make(chan struct{}, 3), make(chan struct{})
	r.work(func(ctx context.Context, job Job) (any, error) {
		started <- struct{}{}
		<-proceed
		return j.handle(ctx, job)
	})
	r.add("k", "running")
	r.add("k", "waiting")
	receive(t, started)

	node.stop()
	r.until("the connection is down", b.Conn.IsReconnecting)
	close(proceed)
	_, err = r.Enqueue(t.Context(), named("k", "later"))
	require.Error(t, err)

	node.start(t, dir)
	r.until("the connection is back", b.Conn.IsConnected)
	r.await(r.add("k", "later"), Done)
	assert.Equal(t, []string{"running", "waiting", "later"}, j.of("k"))
}

func TestABrokerThatAnswersButDoesNotStoreIsNotUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{MaxJobs: 1})
	failure := context.DeadlineExceeded
	r.intercept(func(write func() error) error {
		if failure != nil {
			return failure
		}
		return write()
	}, &r.store.waiting)
	upAfter := func(name string) bool {
		_, _ = r.Enqueue(t.Context(), named("k", name))
		return r.Stats().BrokerUp
	}
	assert.False(t, upAfter("a"))
	failure = nil
	assert.True(t, upAfter("a"))
	assert.True(t, upAfter("b"), "a full queue is no fault of the broker")
}
