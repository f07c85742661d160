package loadsim_test

import (
	"flag"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flyball/flyball/e2e/internal/loadsim"
	"github.com/flyball/flyball/server/admission"
)

var seed = flag.Uint64("seed", 1, "of the traffic; every test must pass with any")

// outcome is a run against the zero Config, with the limiter's state after each tenth of it.
type outcome struct {
	loadsim.Result
	states [10]admission.Stats
}

func play(t *testing.T, service loadsim.Service, number int) (o outcome) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		simulated, limiter := loadsim.Flyball(admission.Config{})
		done := make(chan struct{})
		go func() {
			defer close(done)
			for i := range o.states {
				time.Sleep(time.Duration(service.Length / 10 * float64(time.Second)))
				o.states[i] = limiter.Stats()
			}
		}()
		o.Result = loadsim.Run(service, simulated, 1000**seed+uint64(number))
		<-done
	})
	return o
}

// middle returns each figure's median over a few runs. One run of a small pool is too much a matter of luck to hold
// to a bound.
func middle(t *testing.T, service loadsim.Service) func(figure func(outcome) float64) float64 {
	t.Helper()
	var runs [5]outcome
	for i := range runs {
		runs[i] = play(t, service, i)
	}
	return func(figure func(outcome) float64) float64 {
		var values []float64
		for _, run := range runs {
			values = append(values, figure(run))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
}

func onset(o outcome) float64 {
	goodput, _ := o.Goodput()
	return goodput
}

func settled(o outcome) float64 {
	_, goodput := o.Goodput()
	return goodput
}

func p99(o outcome) float64 { return o.SettledP99() }

func shape(workers int, ms, length float64) loadsim.Shape {
	return loadsim.Shape{Workers: workers, Mean: ms / 1000, Cost: loadsim.Lognormal(0.5), Length: length, Warm: ms / 10}
}
