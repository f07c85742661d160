//go:build unix

package jobs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inOwnProcess reports whether the test has a process to itself. If not, it runs the test in one.
func inOwnProcess(t *testing.T) bool {
	const marker = "FLYBALL_TEST_ALONE"
	if os.Getenv(marker) != "" {
		return true
	}
	t.Parallel()
	alone := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	alone.Env = append(os.Environ(), marker+"=1")
	output, err := alone.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

// fillDisk lets no file of this process grow.
func fillDisk(t *testing.T) (free func()) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: limit.Max}))
	free = func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
	t.Cleanup(free)
	return free
}

func TestAFullDiskIsReportedAndOutlived(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	r := newRig(t, Config{Lease: patience})
	var j journal
	proceed := make(chan struct{})
	r.work(func(ctx context.Context, job Job) (any, error) {
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		return j.handle(ctx, job)
	})
	running := r.add("k", "running")
	r.add("k", "waiting")
	r.await(running, Running)

	free := fillDisk(t)
	close(proceed)
	r.until("it says so", func() bool { return !r.Stats().BrokerUp })
	for n := range 20 {
		_, err := r.Enqueue(t.Context(), named("k", fmt.Sprint(n)))
		require.ErrorContains(t, err, syscall.EFBIG.Error())
		require.NotErrorIs(t, err, context.DeadlineExceeded)
	}
	assert.Equal(t, running, r.add("k", "running"), "a repeat needs no write")

	free()
	r.until("a job is accepted", func() bool { _, err := r.Enqueue(t.Context(), named("k", "later")); return err == nil })
	r.awaitDepth(0)
	assert.Equal(t, []string{"running", "waiting", "later"}, j.of("k"))
	r.until("the broker is up", func() bool { return r.Stats().BrokerUp })
	r.until("the lease is renewed", func() bool { return len(r.shares()) == 1 })
}
