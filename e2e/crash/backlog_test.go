package crash

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/jobs"
	"github.com/flyball/flyball/server/jobs/broker"
)

// A backlog is worked off fast enough for done jobs to be purged in batches, which the demo's bookings may not be.
func TestABacklogSurvivesKillsWhileItDrains(t *testing.T) {
	const (
		dirVariable       = "FLYBALL_TEST_BACKLOG"
		count, keys, life = 3000, 20, 500 // life is the jobs that a process runs before it is killed
	)
	if dir := os.Getenv(dirVariable); dir != "" {
		printJobs(t, dir)
		return
	}
	t.Parallel()
	dir := t.TempDir()
	var want, ran [keys][]uint64
	withQueue(t, dir, func(queue *jobs.Queue) {
		for n := range uint64(count) {
			// Large enough to fill several of the broker's files.
			_, err := queue.Enqueue(t.Context(), jobs.Submission{IdempotencyKey: fmt.Sprint(n), Key: fmt.Sprint(n % keys), Payload: make([]byte, 8<<10)})
			require.NoError(t, err)
			want[n%keys] = append(want[n%keys], n+1)
		}
	})

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for left := count; left > 0; {
		worker := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
		worker.Env = append(os.Environ(), dirVariable+"="+dir)
		_, err := worker.StdinPipe()
		require.NoError(t, err)
		stdout, err := worker.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, worker.Start())
		for lines, killAt := bufio.NewScanner(stdout), max(left-life, 0); lines.Scan(); {
			var key, sequence uint64
			_, err := fmt.Sscan(lines.Text(), &key, &sequence)
			require.NoError(t, err, lines.Text())
			// Only the job that was running at a kill may run again, and it does so before any later job of its key.
			if len(ran[key]) == 0 || slices.Max(ran[key]) != sequence {
				ran[key] = append(ran[key], sequence)
				left--
			}
			if left == killAt {
				_ = worker.Process.Kill()
			}
		}
		require.Error(t, worker.Wait())
	}
	assert.Equal(t, want, ran)
}

// printJobs works on the queue in dir until standard input ends, so that it cannot outlive the test.
func printJobs(t *testing.T, dir string) {
	ctx, stop := context.WithCancel(t.Context())
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	withQueue(t, dir, func(queue *jobs.Queue) {
		require.NoError(t, queue.Work(ctx, func(_ context.Context, job jobs.Job) (any, error) {
			_, err := fmt.Println(job.Key, job.Sequence)
			return nil, err
		}))
	})
}

func withQueue(t *testing.T, dir string, use func(*jobs.Queue)) {
	b, err := broker.Embed(dir)
	require.NoError(t, err)
	defer b.Close()
	queue, err := jobs.Open(t.Context(), b.Conn, jobs.Config{})
	require.NoError(t, err)
	defer queue.Close()
	use(queue)
}
