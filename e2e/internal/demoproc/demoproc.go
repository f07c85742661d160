// Package demoproc runs bin/flyball-demo, which make build leaves, for tests and benchmarks.
package demoproc

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Demo is a running flyball-demo.
type Demo struct {
	// URL is its origin, as in "http://127.0.0.1:41234".
	URL string

	process *os.Process
	ended   chan struct{}
	err     error // Set before ended is closed.
}

// Start runs the demo on a free loopback port, with its files in data, and returns once it is serving. Flags in args
// override those defaults. The process is killed when ctx ends.
func Start(ctx context.Context, data string, args ...string) (*Demo, error) {
	_, here, _, _ := runtime.Caller(0)
	program := filepath.Join(filepath.Dir(here), "../../../bin/flyball-demo")
	if _, err := os.Stat(program); err != nil { // This also tells go test's cache that the result depends on it.
		return nil, fmt.Errorf("run make build first: %w", err)
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, program, append([]string{"--addr", "127.0.0.1:0", "--data", data}, args...)...)
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	line, unread := bufio.NewReader(stdout).ReadString('\n')
	d := &Demo{URL: strings.TrimSpace(strings.TrimPrefix(line, "Flyball demo:")), process: cmd.Process, ended: make(chan struct{})}
	go func() {
		defer close(d.ended)
		if err := cmd.Wait(); err != nil {
			d.err = fmt.Errorf("flyball-demo: %w\n%s", err, &log)
		}
	}()
	if unread != nil {
		<-d.ended
		return nil, fmt.Errorf("the demo did not start: %w", d.err)
	}
	return d, nil
}

// ForTest starts the demo on an empty directory, and kills it when the test ends.
func ForTest(t testing.TB, args ...string) *Demo {
	t.Helper()
	d, err := Start(t.Context(), t.TempDir(), args...)
	require.NoError(t, err)
	t.Cleanup(d.Kill)
	return d
}

// Stop asks for a graceful shutdown and waits for it. If the exit was not clean, the error holds the demo's log.
func (d *Demo) Stop() error {
	_ = d.process.Signal(syscall.SIGTERM) // It fails only if the process has ended, and d.err says how.
	<-d.ended
	return d.err
}

// Kill sends SIGKILL and waits until the process has gone.
func (d *Demo) Kill() {
	_ = d.process.Kill()
	<-d.ended
}
