package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"

	"github.com/failsafe-go/failsafe-go/failsafehttp"

	"github.com/flyball/flyball/e2e/bench/internal/peers"
	"github.com/flyball/flyball/server/admission"
)

const (
	// burnerVariable makes this program a server whose handler only computes.
	burnerVariable = "FLYBALL_BENCH_BURNER"
	// hashes is several milliseconds of work.
	hashes = 40_000
)

// serveBurner prints three origins, unprotected, behind Flyball and behind failsafe-go, and serves until it is killed.
func serveBurner() error {
	limiter, err := admission.New(admission.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	burn := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var sum [sha256.Size]byte
		for range hashes {
			sum = sha256.Sum256(sum[:])
		}
		_, _ = w.Write(sum[:])
	})
	fmt.Println(httptest.NewServer(burn).URL, httptest.NewServer(limiter.Middleware(burn)).URL,
		httptest.NewServer(failsafehttp.NewHandler(burn, peers.FailsafeTuned[*http.Response]().Build())).URL)
	select {}
}

// burner measures a handler that never blocks, in a process of its own.
func (b *bench) burner() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, kill := context.WithCancel(b.ctx)
	defer kill()
	server := exec.CommandContext(ctx, self)
	server.Env = append(os.Environ(), burnerVariable+"=1")
	out, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { kill(); _ = server.Wait() }()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the computing server did not start: %w", err)
	}
	origins := strings.Fields(line)
	if err := b.calibrate(origins[0]); err != nil {
		return err
	}
	b.judge("Computing handler, Flyball", origins[1])
	b.overload("Computing handler, tuned failsafe-go", origins[2])
	return nil
}
