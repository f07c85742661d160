// Command admission compares limiters in front of simulated backends, in virtual time.
package main

import (
	"context"
	"flag"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/platinummonkey/go-concurrency-limits/core"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/internal/peers"
	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/loadsim"
	"github.com/flyball/flyball/server/admission"
)

var (
	firstSeed = flag.Uint64("seed", 7001, "the first of the seeds")
	seeds     = flag.Int("seeds", 20, "how many times Flyball plays each cell")
)

func main() { report.Main("admission", "Admission under load", run) }

// contender makes a fresh limiter, inside a bubble.
type contender struct {
	name  string
	build func() loadsim.Limiter
}

var (
	flyball = contender{"Flyball", func() loadsim.Limiter {
		limiter, _ := loadsim.Flyball(admission.Config{})
		return limiter
	}}
	unprotected = contender{"Unprotected", func() loadsim.Limiter { return loadsim.Unprotected }}
	rivals      = []contender{
		{"failsafe-go", func() loadsim.Limiter { return ofFailsafe(peers.Failsafe[any]()) }},
		{"failsafe-go, tuned", func() loadsim.Limiter { return ofFailsafe(peers.FailsafeTuned[any]().Build()) }},
		{"Gradient2", func() loadsim.Limiter { return ofConcurrencyLimits(peers.Gradient2()) }},
		{"Vegas", func() loadsim.Limiter { return ofConcurrencyLimits(peers.Vegas()) }},
	}
)

func ofFailsafe(limiter adaptivelimiter.AdaptiveLimiter[any]) loadsim.Limiter {
	return func(_ context.Context, _ admission.Caller, work func()) bool {
		permit, ok := limiter.TryAcquirePermit()
		if ok {
			work()
			permit.Record()
		}
		return ok
	}
}

func ofConcurrencyLimits(limiter core.Limiter) loadsim.Limiter {
	return func(ctx context.Context, _ admission.Caller, work func()) bool {
		listener, ok := limiter.Acquire(ctx)
		if ok {
			work()
			listener.OnSuccess()
		}
		return ok
	}
}

type bench struct {
	ctx    context.Context
	report *report.Report
	host   *testing.T
}

func run(ctx context.Context, r *report.Report) error {
	debug.SetGCPercent(400)
	b := &bench{ctx, r, bubbleHost()}
	r.Text("Each limiter's own code runs in virtual time, on the same Poisson arrivals. Flyball has the zero `Config` and plays each cell "+
		"with %d seeds that it was not tuned on; the others play it with the first. Tuned failsafe-go has a 100 ms window and a maximum of "+
		"1,000; Gradient2 and Vegas are go-concurrency-limits.", *seeds)
	b.healthy()
	b.overload()
	b.settled()
	return ctx.Err()
}

// play runs the service with the seed of the given number.
func (b *bench) play(c contender, service loadsim.Service, number int) (result loadsim.Result) {
	synctest.Test(b.host, func(*testing.T) { result = loadsim.Run(service, c.build(), *firstSeed+uint64(number)) })
	return result
}

// each returns the results of count calls, made on all CPUs.
func each[T any](b *bench, count int, call func(i int) T) []T {
	results := make([]T, count)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < count && b.ctx.Err() == nil; i++ {
		group.Go(func() error {
			results[i] = call(i)
			return nil
		})
	}
	_ = group.Wait() // No call fails.
	return results
}

func median[T any](all []T, of func(T) float64) float64 {
	var values []float64
	for _, one := range all {
		values = append(values, of(one))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func namesOf(first []string, contenders ...contender) []string {
	for _, c := range contenders {
		first = append(first, c.name)
	}
	return first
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
