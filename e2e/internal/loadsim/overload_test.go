package loadsim_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/loadsim"
	"github.com/flyball/flyball/server/admission"
)

func of(kind loadsim.PoolKind, service loadsim.Service) loadsim.Service {
	service.Leave = kind == loadsim.Cancelling
	return service.With(fmt.Sprint("kind ", kind), func(f *loadsim.Flow) { f.Pool.Kind = kind })
}

func TestOverloadKeepsGoodputAndLatency(t *testing.T) {
	for _, c := range []struct {
		service       loadsim.Service
		goodput, tail float64
	}{
		{shape(4, 2, 8).Step(2), 0.95, 2},
		{shape(16, 20, 6).Cold(5), 0.94, 2},
		{shape(100, 200, 30).Cold(2), 0.9, 2},
		{shape(4, 200, 60).Step(10), 0.78, 2},
		{shape(4, 200, 60).Again(10), 0.92, 2},
		{shape(4, 200, 600).Cold(3), 0.95, 2},
		{shape(8, 20, 20).Mixed(loadsim.Shape.Cold, 3), 0.85, 2},
		{shape(16, 20, 12).Crowded(3), 0.82, 2},
		{shape(16, 20, 30).Resized(0.25, 0.8), 0.93, 2.5},
		{shape(16, 20, 15).Resized(0.25, 2), 0.93, 2.5},
		{shape(4, 20, 15).Resized(3, 5), 0.9, 2},
		{shape(8, 20, 20).Slowed(4), 0.8, 2},
		{shape(8, 20, 30).Step(1.2), 0.93, 3},
		{of(loadsim.Cancelling, shape(8, 200, 60).Step(3)), 0.9, 2},
		{of(loadsim.AnyOrder, shape(16, 20, 20).Step(2)), 0.93, 1.7},
		{of(loadsim.TimeShared, shape(8, 20, 15).Step(3)), 0.93, 3},
		// Held where latency first rises, this one would reach 40%.
		{of(loadsim.Sharded, shape(16, 20, 30).Step(2)), 0.67, 10},
	} {
		figure := middle(t, c.service)
		assert.GreaterOrEqual(t, figure(onset), c.goodput, c.service.Name)
		assert.LessOrEqual(t, figure(p99), c.tail, c.service.Name)
	}
}

func TestAPoolThatSlowsWhenCrowdedIsHeldCloser(t *testing.T) {
	assert.Greater(t, middle(t, shape(32, 20, 15).Crowded(2))(settled), 0.93)
}

func TestRoutesThatShareAPoolKeepItBusy(t *testing.T) {
	skewed := shape(8, 20, 12).Step(3).With("30 routes", func(f *loadsim.Flow) { f.Paths, f.Skewed = 30, true })
	uneven := shape(8, 20, 20).Mixed(loadsim.Shape.Step, 3)
	for i := range len(uneven.Flows) {
		cheap := &uneven.Flows[i]
		cheap.Cost, cheap.Mean = loadsim.Lognormal(0.5), cheap.Mean/10.9
		dear := *cheap
		dear.Route, dear.Rate, dear.Mean, cheap.Rate = "dear", cheap.Rate/10, 100*cheap.Mean, 0.9*cheap.Rate
		uneven.Flows = append(uneven.Flows, dear)
	}
	for _, service := range []loadsim.Service{skewed, uneven} {
		assert.GreaterOrEqual(t, middle(t, service)(settled), 0.8, service.Name)
	}
}

func TestPoolsThatOverloadTogetherAreToldApart(t *testing.T) {
	other := shape(10, 50, 15)
	other.Warm = 2
	flows := other.Step(5).With("another pool", func(f *loadsim.Flow) { f.Route = "other" }).Flows
	assert.GreaterOrEqual(t, middle(t, shape(4, 20, 15).Step(2).Beside("another pool", flows...))(settled), 0.85)
}

func TestLevelFollowsUtilisationWhileARouteIsFree(t *testing.T) {
	level := func(tenth int) func(outcome) float64 { return func(o outcome) float64 { return o.states[tenth].Level } }
	for _, c := range []struct {
		workers int
		busy    float64 // A small pool queues, and so shows its size, at a lower load.
	}{{1, 0.75}, {4, 0.75}, {64, 0.95}} {
		assert.Less(t, middle(t, shape(c.workers, 50, 20).Cold(0.1))(level(8)), 0.3, c)
		assert.Greater(t, middle(t, shape(c.workers, 100, 60).Cold(c.busy))(level(8)), 0.5, c)

		flood := shape(c.workers, 200, 10).Cold(3)
		flood.Length = 50
		figure := middle(t, flood.Beside("a trickle", loadsim.Flow{Route: "api", Rate: 0.2, Mean: 0.2, Cost: loadsim.Exponential}))
		assert.Greater(t, figure(level(1)), 0.85, c)
		assert.Less(t, figure(level(9)), 0.3, "once a flood has gone: %v", c)
	}
	slowed := loadsim.Service{Length: 60, Flows: []loadsim.Flow{{Rate: 30, Mean: 0.2, Cost: loadsim.Lognormal(0.3), Slowdown: loadsim.Ramp(20, 0, 10)}}}
	assert.Less(t, middle(t, slowed)(level(5)), 0.3, "slower is not fuller")
}

// Routes join, leave and move between pools as they please here. None may be left holding anything.
func TestRandomOverloadsLeaveNothingBehind(t *testing.T) {
	limited := 0
	for i := range uint64(40) {
		service := loadsim.RandomHealthy(1000**seed + i)
		service.Deadline, service.Leave = 2, i%2 == 0
		pools := []*loadsim.Pool{{Workers: 2}, {Workers: 8, Kind: loadsim.PoolKind(i % 5)}}
		for n := range service.Flows {
			flow := &service.Flows[n]
			flow.Pool, flow.Mean, flow.Caller.Priority = pools[n%2], min(flow.Mean, 0.1), admission.Priority(n%3-1)
		}
		synctest.Test(t, func(t *testing.T) {
			simulated, limiter := loadsim.Flyball(admission.Config{})
			if loadsim.Run(service, simulated, i).Refused() > 0 {
				limited++
			}
			time.Sleep(time.Hour)
			stats := limiter.Stats()
			assert.Equal(t, stats.Arrived, stats.Completed+stats.Abandoned+stats.Refused.Total(), service.Name)
			for _, route := range stats.Routes {
				assert.Equal(t, admission.Free, route.State, service.Name)
				assert.Zero(t, route.InFlight, service.Name)
				assert.Less(t, route.Level, 0.01, service.Name)
			}
		})
	}
	assert.Greater(t, limited, 5)
}
