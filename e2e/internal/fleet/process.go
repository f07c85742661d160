// Package fleet runs bin/flyball-proxy, which make build leaves, and the servers around it, for tests and benchmarks.
package fleet

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"time"
)

const patience = time.Minute

// Process is a running server. It is killed when its context ends.
type Process struct {
	*os.Process
	// URL is where it serves.
	URL string

	ended chan struct{}
	err   error // Set before ended is closed.

	mu  sync.Mutex
	log bytes.Buffer
}

// Start runs a program until its output matches ready, whose last group, if it has one, is its HTTP address.
func Start(ctx context.Context, ready, program string, args ...string) (*Process, error) {
	p, cmd := &Process{ended: make(chan struct{})}, exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = p, p
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p.Process = cmd.Process
	go func() {
		defer close(p.ended)
		p.err = cmd.Wait()
	}()
	addr, err := p.Await(ready)
	if err != nil {
		p.Kill()
		return nil, err
	}
	p.URL = "http://" + addr
	return p, nil
}

// Proxy runs flyball-proxy on a free loopback port.
func Proxy(ctx context.Context, upstream string, flags ...string) (*Process, error) {
	_, here, _, _ := runtime.Caller(0)
	program := filepath.Join(filepath.Dir(here), "../../../bin/flyball-proxy")
	if _, err := os.Stat(program); err != nil { // This also tells go test's cache that the result depends on it.
		return nil, fmt.Errorf("run make build first: %w", err)
	}
	return Start(ctx, `listening" addr=(\S+) `, program, append([]string{"--addr", "127.0.0.1:0", "--upstream", upstream}, flags...)...)
}

// Redis runs an empty redis-server on a socket in dir. Another in the same dir has the same URL.
func Redis(ctx context.Context, dir string, flags ...string) (*Process, error) {
	socket := filepath.Join(dir, "redis")
	p, err := Start(ctx, `(?i)ready to accept`, "redis-server", append([]string{"--port", "0", "--unixsocket", socket, "--dir", dir, "--save", ""}, flags...)...)
	if err == nil {
		p.URL = "unix://" + socket
	}
	return p, err
}

func (p *Process) Write(output []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(output)
}

// Log is its output so far.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Await waits for its output to match, and returns the last group.
func (p *Process) Await(pattern string) (string, error) {
	wanted := regexp.MustCompile(pattern)
	for began, over := time.Now(), false; !over && time.Since(began) < patience; {
		select {
		case <-p.ended:
			over = true
		case <-time.After(5 * time.Millisecond):
		}
		if match := wanted.FindStringSubmatch(p.Log()); match != nil {
			return match[len(match)-1], nil
		}
	}
	return "", fmt.Errorf("no %s in:\n%s", pattern, p.Log())
}

// Wait returns how it ended.
func (p *Process) Wait() error {
	<-p.ended
	return p.err
}

// Kill sends SIGKILL and waits until it has gone.
func (p *Process) Kill() {
	_ = p.Process.Kill()
	<-p.ended
}
