// Command admission compares limiters in front of simulated backends, in virtual time.
package main

import (
	"context"
	"flag"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/platinummonkey/go-concurrency-limits/core"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/internal/peers"
	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/loadsim"
	"github.com/flyball/flyball/server/admission"
)

var seed = flag.Uint64("seed", 101, "of the first cell's traffic; each cell has its own")

func main() { report.Main("admission", "Admission under load", run) }

// The contenders, in the order of the tables' columns.
const (
	flyball = iota
	failsafe
	failsafeTuned
	gradient2
	vegas
	contenders
)

var names = [contenders]string{"Flyball", "failsafe-go", "failsafe-go, tuned", "Gradient2", "Vegas"}

func build(contender int) loadsim.Limiter {
	switch contender {
	case failsafe:
		return ofFailsafe(peers.Failsafe[any]())
	case failsafeTuned:
		return ofFailsafe(peers.FailsafeTuned[any]().Build())
	case gradient2:
		return ofConcurrencyLimits(peers.Gradient2())
	case vegas:
		return ofConcurrencyLimits(peers.Vegas())
	}
	limiter, _ := loadsim.Flyball(admission.Config{})
	return limiter
}

func ofFailsafe(limiter adaptivelimiter.AdaptiveLimiter[any]) loadsim.Limiter {
	return loadsim.Limiter{Acquire: func() func() {
		if permit, ok := limiter.TryAcquirePermit(); ok {
			return permit.Record
		}
		return nil
	}}
}

func ofConcurrencyLimits(limiter core.Limiter) loadsim.Limiter {
	return loadsim.Limiter{Acquire: func() func() {
		if listener, ok := limiter.Acquire(context.Background()); ok {
			return listener.OnSuccess
		}
		return nil
	}}
}

// figures are one contender's results in one cell.
type figures struct {
	goodput, p99, refused float64
	settled               time.Duration
}

type cell struct {
	story   *story
	shape   loadsim.Shape
	figures [contenders]figures
}

func run(ctx context.Context, r *report.Report) error {
	debug.SetGCPercent(400)
	t, cells := bubbleHost(), plan()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range cells {
		group.Go(func() error {
			if i == 0 || c.story != cells[i-1].story {
				r.Progress("%s", c.story.name)
			}
			for contender := 0; contender < contenders && ctx.Err() == nil; contender++ {
				synctest.Test(t, func(*testing.T) {
					result := loadsim.Run(c.story.play(c.shape), build(contender))
					c.figures[contender] = figures{result.Goodput(), result.P99(), result.Refused(), result.Settled(fallP99(c.shape))}
				})
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	describe(r, cells)
	return nil
}

// bubbleHost returns a running test, since only a test can make a synctest bubble. It lasts as long as the program.
func bubbleHost() *testing.T {
	host := make(chan *testing.T)
	go testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "host", F: func(t *testing.T) {
		host <- t
		select {}
	}}}, nil, nil)
	return <-host
}
