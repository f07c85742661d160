package loadsim_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/loadsim"
	"github.com/flyball/flyball/server/admission"
)

// play runs a scenario against the zero Config, and also returns its state after each tenth of the run.
func play(t *testing.T, scenario loadsim.Scenario) (result loadsim.Result, states [10]admission.Stats) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		simulated, limiter := loadsim.Flyball(admission.Config{CPU: func() time.Duration { return 0 }})
		defer limiter.Close()
		var length time.Duration
		for _, phase := range scenario.Phases {
			length += phase.Length
		}
		done := make(chan struct{})
		go func() {
			defer close(done)
			for i := range states {
				time.Sleep(length / 10)
				states[i] = limiter.Stats()
			}
		}()
		result = loadsim.Run(scenario, simulated)
		<-done
	})
	return result, states
}

func shape(workers, ms, rounds int) loadsim.Shape {
	return loadsim.Shape{
		Workers: workers, Service: time.Duration(ms) * time.Millisecond, Cost: loadsim.Lognormal(0.5),
		Rounds: rounds, WarmRounds: 50, Seed: 7,
	}
}

func TestOverloadKeepsGoodputAndLatency(t *testing.T) {
	for name, scenario := range map[string]loadsim.Scenario{
		"small and quick, 2x":  shape(4, 2, 3000).Warm(2),
		"small and slow, 10x":  shape(4, 200, 600).Warm(10),
		"medium, 5x from cold": shape(16, 20, 300).Cold(5),
		"large, 2x from cold":  shape(100, 200, 250).Cold(2),
	} {
		result, _ := play(t, scenario)
		assert.GreaterOrEqual(t, result.Goodput(), 0.95, name)
		assert.LessOrEqual(t, result.P99(), 2.0, name)
	}
}

func TestAwkwardBackendsKeepGoodput(t *testing.T) {
	for name, scenario := range map[string]loadsim.Scenario{
		"mixed costs from cold":     shape(8, 20, 1000).Mixed().Cold(3),
		"capacity doubles under 4x": shape(8, 50, 500).Resized(2, 4),
		"slows when crowded":        shape(16, 20, 500).Crowded(3),
	} {
		result, _ := play(t, scenario)
		assert.GreaterOrEqual(t, result.Goodput(), 0.9, name)
	}
}

func TestLoadUnderCapacityIsNotShed(t *testing.T) {
	rareQuick := shape(16, 200, 300)
	rareQuick.Cost = func(r *rand.Rand) float64 {
		if r.IntN(100) == 0 {
			return 0.01
		}
		return 1
	}
	for name, scenario := range map[string]loadsim.Scenario{
		"small, from cold":           shape(4, 20, 600).Cold(0.8),
		"large and slow, from cold":  shape(200, 200, 60).Cold(0.8),
		"service time doubles":       shape(16, 200, 400).Slowed(2, 0.8),
		"one call in 100 takes 2 ms": rareQuick.Cold(0.5),
	} {
		result, _ := play(t, scenario)
		assert.Zero(t, result.Refused(), name)
	}
}

func TestCapacityFallsToAQuarter(t *testing.T) {
	result, states := play(t, shape(16, 20, 1500).Resized(0.25, 0.8))
	assert.LessOrEqual(t, result.P99(), 2.5)
	assert.LessOrEqual(t, result.Settled(2.5), 2*time.Second)
	assert.LessOrEqual(t, states[8].Limit, 10)
}

func TestTenMinutesOfOverloadLevelOff(t *testing.T) {
	result, states := play(t, shape(4, 200, 3000).Cold(3))
	assert.GreaterOrEqual(t, result.Goodput(), 0.95)
	for i, state := range states[:9] {
		assert.LessOrEqual(t, state.Limit, 12)
		assert.LessOrEqual(t, result.P99Between(time.Duration(i+1)*time.Minute, time.Duration(i+2)*time.Minute), 2.0)
	}
}

func TestLevelFollowsUtilisation(t *testing.T) {
	for _, workers := range []int{1, 4, 64} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			_, light := play(t, shape(workers, 50, 200).Cold(0.1))
			for _, state := range light {
				assert.Less(t, state.Level, 0.3, "from cold")
			}
			rising := shape(workers, 200, 200).Cold(0.95)
			if workers < 10 { // A small server queues, and so shows its size, at a lower load.
				rising = shape(workers, 50, 800).Cold(0.75)
			}
			result, busy := play(t, rising)
			assert.Zero(t, result.Refused())
			assert.Greater(t, busy[8].Level, 0.6, "before any refusal")

			flood := shape(workers, 200, 25).Cold(3)
			flood.Phases = append(flood.Phases, shape(workers, 200, 100).Cold(0.05).Phases...)
			_, after := play(t, flood)
			assert.Greater(t, after[1].Level, 0.85)
			assert.Less(t, after[9].Level, 0.3, "once a flood has gone")
		})
	}
}
