package loadsim

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

type answer struct{ arrived, latency, cost time.Duration }

// Result is what became of the requests that arrived in the last phase.
type Result struct {
	scenario Scenario
	offered  int
	answers  []answer // by arrival
}

func (r Result) phase() Phase { return r.scenario.Phases[len(r.scenario.Phases)-1] }

// Goodput is the work that was finished by its deadline and within the phase, as a share of capacity. It counts
// work and not requests, so that a run which happens to draw cheap requests does not pass 100%.
func (r Result) Goodput() float64 {
	var work time.Duration
	phase := r.phase()
	for _, a := range r.answers {
		if a.latency <= r.scenario.Deadline {
			work += max(0, a.cost-max(0, a.arrived+a.latency-phase.Length))
		}
	}
	return work.Seconds() / phase.Length.Seconds() / float64(phase.Workers)
}

// Refused is the share of requests that were refused.
func (r Result) Refused() float64 { return 1 - float64(len(r.answers))/float64(r.offered) }

// P99 is the 99th percentile of admitted requests' latency, queueing included, as a multiple of an idle backend's.
func (r Result) P99() float64 { return r.P99Between(0, r.phase().Length) }

// P99Between is P99 for the requests that arrived in a part of the phase. It is infinite if none was admitted.
func (r Result) P99Between(from, to time.Duration) float64 {
	var latencies []float64
	for _, a := range r.answers {
		if from <= a.arrived && a.arrived < to {
			latencies = append(latencies, float64(a.latency))
		}
	}
	if len(latencies) == 0 {
		return math.Inf(1)
	}
	return p99(latencies) / r.unloadedP99()
}

// Settled is how long into the phase the last request arrived whose wait alone, at the limiter and in the backend,
// passed the given multiple of an idle backend's 99th percentile.
func (r Result) Settled(multiple float64) time.Duration {
	bound := time.Duration(multiple * r.unloadedP99())
	for _, a := range slices.Backward(r.answers) {
		if a.latency-a.cost > bound {
			return a.arrived
		}
	}
	return 0
}

func (r Result) unloadedP99() float64 {
	random, costs := rand.New(rand.NewPCG(0, 0)), make([]float64, 20_000)
	for i := range costs {
		costs[i] = r.scenario.Cost(random)
	}
	return p99(costs) * float64(r.phase().Service)
}

func p99(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)*99/100]
}
