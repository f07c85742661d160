package main

import (
	"fmt"
	"time"

	"github.com/flyball/flyball/e2e/internal/loadsim"
)

const mostArrivals = 1_300_000

// kind says which targets a story is held to.
type kind int

const (
	overload kind = iota
	awkward
	light
	fall
)

// story is a scenario that is played on each shape.
type story struct {
	name string
	kind kind
	load float64
	play func(loadsim.Shape) loadsim.Scenario
}

func stories() (all []*story) {
	for _, load := range []float64{2, 5, 10} {
		all = append(all,
			&story{fmt.Sprintf("%gx", load), overload, load, func(s loadsim.Shape) loadsim.Scenario { return s.Warm(load) }},
			&story{fmt.Sprintf("%gx from cold", load), overload, load, func(s loadsim.Shape) loadsim.Scenario { return s.Cold(load) }})
	}
	return append(all,
		&story{"Mixed costs, 3x", awkward, 3, func(s loadsim.Shape) loadsim.Scenario { return s.Mixed().Warm(3) }},
		&story{"Mixed costs, 3x from cold", awkward, 3, func(s loadsim.Shape) loadsim.Scenario { return s.Mixed().Cold(3) }},
		&story{"Slows when crowded, 3x", awkward, 3, func(s loadsim.Shape) loadsim.Scenario { return s.Crowded(3) }},
		&story{"0.8x, then capacity falls to a quarter", fall, 0.8, func(s loadsim.Shape) loadsim.Scenario { return s.Resized(0.25, 0.8) }},
		&story{"0.8x from cold", light, 0.8, func(s loadsim.Shape) loadsim.Scenario { return s.Cold(0.8) }},
		&story{"0.8x after service time doubles", light, 0.8, func(s loadsim.Shape) loadsim.Scenario { return s.Slowed(2, 0.8) }})
}

// lengths are the measured phase's, for backends of up to 16 workers and for larger ones.
var lengths = []struct{ service, warm, small, large time.Duration }{
	{2 * time.Millisecond, 4 * time.Second, 10 * time.Second, 3 * time.Second},
	{20 * time.Millisecond, 20 * time.Second, time.Minute, 10 * time.Second},
	{200 * time.Millisecond, time.Minute, 5 * time.Minute, time.Minute},
}

func plan() (cells []*cell) {
	add := func(s *story, workers int, service, warm, length time.Duration) {
		warmRounds := int(warm / service)
		rounds := min(int(length/service), int((mostArrivals/float64(workers)-0.5*float64(warmRounds))/s.load))
		cells = append(cells, &cell{story: s, shape: loadsim.Shape{
			Workers: workers, Service: service, Cost: loadsim.Lognormal(0.5),
			Rounds: rounds, WarmRounds: warmRounds, Seed: *seed + uint64(len(cells)),
		}})
	}
	add(&story{"5x for ten minutes (4 workers, 20 ms)", overload, 5, func(s loadsim.Shape) loadsim.Scenario { return s.Cold(5) }},
		4, 20*time.Millisecond, 0, 10*time.Minute)
	add(&story{"5x after three minutes at half load (200 workers, 20 ms)", overload, 5, func(s loadsim.Shape) loadsim.Scenario { return s.Warm(5) }},
		200, 20*time.Millisecond, 3*time.Minute, 20*time.Second)
	for _, s := range stories() {
		for _, l := range lengths {
			add(s, 4, l.service, l.warm, l.small)
			add(s, 16, l.service, l.warm, l.small)
			add(s, 200, l.service, l.warm, l.large)
		}
	}
	return cells
}

// fallP99 is the target for the 99th percentile after capacity falls.
func fallP99(s loadsim.Shape) float64 {
	if s.Workers == 4 {
		return 5
	}
	return 2.5
}
