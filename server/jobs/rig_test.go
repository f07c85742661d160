package jobs

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flyball/flyball/server/jobs/broker"
)

// patience is far more than anything needs: it only ends a test that has failed.
const patience = time.Minute

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/nats-io/nats-server/v2/server/ats.Register.func1"))
}

func embed(t testing.TB, dir string) *broker.Broker {
	b, err := broker.Embed(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

// rig is one process's Queue, with quick retries and no pressure from the machine that runs the test.
type rig struct {
	*Queue
	t    testing.TB
	conn *nats.Conn
}

func newRig(t testing.TB, config Config) *rig { return join(t, embed(t, t.TempDir()).Conn, config) }

func join(t testing.TB, conn *nats.Conn, config Config) *rig {
	if config.Backoff == 0 {
		config.Backoff = time.Millisecond
	}
	if config.Memory == nil {
		config.Memory = func() float64 { return 0 }
	}
	config.CPU = func() time.Duration { return 0 }
	config.Logger = slog.New(slog.DiscardHandler)
	q, err := Open(t.Context(), conn, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, q.Close()) })
	return &rig{q, t, conn}
}

// named is a job whose payload and idempotency key are both name.
func named(key, name string) Submission {
	return Submission{IdempotencyKey: name, Key: key, Payload: []byte(name)}
}

func (r *rig) add(key, name string) (id string) {
	r.t.Helper()
	receipt, err := r.Enqueue(r.t.Context(), named(key, name))
	require.NoError(r.t, err)
	return receipt.ID
}

func (r *rig) work(handler Handler) (stop func()) {
	stop = spawn(context.Background(), func(ctx context.Context) { assert.NoError(r.t, r.Work(ctx, handler)) })
	r.t.Cleanup(stop)
	return stop
}

// finishAndClose leaves the queue with one job done, and this process gone.
func (r *rig) finishAndClose(key, name string) (id string) {
	stop := r.work(new(journal).handle)
	id = r.add(key, name)
	r.awaitDepth(0)
	stop()
	require.NoError(r.t, r.Close())
	return id
}

func (r *rig) status(id string) Status {
	r.t.Helper()
	status, err := r.Status(r.t.Context(), id)
	require.NoError(r.t, err)
	return status
}

func (r *rig) until(what string, condition func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		require.True(r.t, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}

func (r *rig) await(id string, state State) Status {
	r.t.Helper()
	r.until("the job is "+string(state), func() bool { return r.status(id).State == state })
	return r.status(id)
}

func (r *rig) count(t *table) int {
	state, err := t.state(r.t.Context())
	require.NoError(r.t, err)
	return int(state.Msgs)
}

func (r *rig) awaitDepth(depth int) {
	r.t.Helper()
	r.until("the queue has drained", func() bool { return r.count(&r.store.waiting) == depth })
}

func (r *rig) letters() (letters []DeadLetter) {
	for letter, err := range r.DeadLetters(r.t.Context()) {
		require.NoError(r.t, err)
		letters = append(letters, letter)
	}
	return letters
}

// journal records the payloads that a handler was given, by key.
type journal struct {
	mu   sync.Mutex
	runs map[string][]string
}

func (j *journal) handle(_ context.Context, job Job) (any, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.runs == nil {
		j.runs = map[string][]string{}
	}
	j.runs[job.Key] = append(j.runs[job.Key], string(job.Payload))
	return string(job.Payload), nil
}

func (j *journal) of(key string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.runs[key]
}

func receive[T any](t testing.TB, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		require.FailNow(t, "nothing was received")
	}
	return value
}
