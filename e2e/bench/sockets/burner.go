package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	"github.com/failsafe-go/failsafe-go/failsafehttp"

	"github.com/flyball/flyball/e2e/bench/internal/peers"
	"github.com/flyball/flyball/server/admission"
)

const (
	// burnerVariable makes this program a server whose handler only computes.
	burnerVariable = "FLYBALL_BENCH_BURNER"
	// These are milliseconds of work, and a tenth of that.
	computingHashes, cheapHashes = 40_000, 3000
)

// serveBurner prints three origins, unprotected, behind Flyball and behind failsafe-go, and serves until it is killed.
func serveBurner() error {
	limiter, err := admission.New(admission.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	burn := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hashes, _ := strconv.Atoi(r.URL.Query().Get("hashes")) // None, for a request that only opens a connection.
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

// burner measures handlers that never block.
func (b *bench) burner() error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	return errors.Join(
		b.burn("Computing handler", computingHashes, b.judge),
		b.burn("Cheap handler", cheapHashes, func(name, origin string) {
			goodput, _ := b.overload(name, origin, usualLoad)
			b.report.Target(name+": goodput", "at least 45%", fmt.Sprintf("%.0f%%", goodput), goodput >= 45)
		}))
}

// burn has a process of its own, since the peer leaves a backlog behind.
func (b *bench) burn(name string, hashes int, judge func(name, origin string)) error {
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
	b.client.path = fmt.Sprintf("/?hashes=%d&q=", hashes)
	if err := b.calibrate(origins[0]); err != nil {
		return err
	}
	judge(name+", Flyball", origins[1])
	b.overload(name+", tuned failsafe-go", origins[2], usualLoad)
	return nil
}
