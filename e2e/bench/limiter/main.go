// Command limiter times admission's calls beside the peers'.
package main

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/flyball/flyball/e2e/bench/report"
)

const (
	rounds = 9
	calls  = 50_000
	warmUp = 25 * time.Millisecond
)

func main() { report.Main("limiter", "Cost of admission", run) }

// contender builds a fresh limiter. It returns a maker of one goroutine's call, and the clean-up.
type contender func() (caller func() (call func()), stop func())

type row struct {
	name       string
	goroutines int
	contenders [3]contender // Flyball, failsafe-go, go-concurrency-limits; nil where there is no such feature
	// most is the target for Flyball's time over failsafe-go's, or 0.
	most      float64
	allocFree bool
}

type cost struct{ ns, allocs float64 }

func (c cost) String() string {
	if math.IsInf(c.ns, 1) {
		return ""
	}
	return fmt.Sprintf("%.0f / %.0f", c.ns, c.allocs)
}

func run(ctx context.Context, r *report.Report) error {
	r.Text("Nanoseconds / allocations for one call around no work: the best of %d interleaved rounds of %d calls, on %d CPUs. "+
		"Flyball times every call; failsafe-go's bulkhead is a bare semaphore, which times none: the two readings of the clock are half of Flyball's time there. "+
		"Middleware writes to a reused header map. Flyball's admitted response carries its level, and its refusal has six "+
		"fields and a JSON body where the peers' have two and a line of text. In the contended and held rows the peers' "+
		"limits are pinned high enough that they refuse nothing.", rounds, calls, runtime.GOMAXPROCS(0))
	var table [][]string
	for _, row := range rows {
		r.Progress("%s", row.name)
		best := [3]cost{{ns: math.Inf(1)}, {ns: math.Inf(1)}, {ns: math.Inf(1)}}
		for range rounds {
			for i, contender := range row.contenders {
				if contender == nil {
					continue
				}
				if c := measure(contender, row.goroutines); c.ns < best[i].ns {
					best[i] = c
				}
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		ratio, shown := best[0].ns/best[1].ns, ""
		if ratio > 0 {
			shown = fmt.Sprintf("%.2f", ratio)
		}
		table = append(table, []string{row.name, best[0].String(), best[1].String(), best[2].String(), shown})
		if row.most > 0 {
			r.Target(row.name+", over failsafe-go", fmt.Sprintf("at most %g", row.most), shown, ratio <= row.most)
		}
		if row.allocFree {
			r.Target(row.name+", allocations", "0", fmt.Sprintf("%.2f", best[0].allocs), best[0].allocs < 0.005)
		}
	}
	r.Table([]string{"Call", "Flyball", "failsafe-go", "go-concurrency-limits", "Over failsafe-go"}, table)
	return healthyServer(ctx, r)
}

func measure(build contender, goroutines int) cost {
	caller, stop := build()
	defer stop()
	play := func(total int) {
		var group sync.WaitGroup
		for range goroutines {
			group.Go(func() {
				call := caller()
				for range total / goroutines {
					call()
				}
			})
		}
		group.Wait()
	}
	for began := time.Now(); time.Since(began) < warmUp; {
		play(calls / 50)
	}
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	play(calls)
	took := time.Since(began)
	runtime.ReadMemStats(&after)
	return cost{float64(took) / calls, float64(after.Mallocs-before.Mallocs) / calls}
}
