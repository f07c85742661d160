// Command flyball-proxy puts admission in front of an HTTP service in any language. docs/proxy.md is its manual.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	goredis "github.com/redis/go-redis/v9"
)

// ballastBytes spaces out collections. The live heap is only a few megabytes, so without it one would run every few
// hundred requests. Unlike a higher GOGC, it costs no more memory when the heap is large.
const ballastBytes = 8 << 20

func main() {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	o, err := parseOptions(os.Args[1:], os.Getenv)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Print(usage())
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "flyball-proxy: %v\nSee flyball-proxy --help.\n", err)
		os.Exit(2)
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	goredis.SetLogger(redisLog{logger})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := serve(ctx, o, logger); err != nil {
		logger.Error("proxy: cannot serve", "error", err)
		os.Exit(1)
	}
}

// redisLog takes go-redis's line for each failed connection. The limiter reports the outage, once.
type redisLog struct{ *slog.Logger }

func (l redisLog) Printf(ctx context.Context, format string, args ...any) {
	l.DebugContext(ctx, fmt.Sprintf(format, args...))
}
