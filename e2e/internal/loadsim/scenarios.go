package loadsim

import "time"

// Shape is a backend, and how long to measure it.
type Shape struct {
	Workers int
	Service time.Duration
	Cost    Cost
	// Rounds is the length of the measured phase, and WarmRounds of any before it, in service times.
	Rounds, WarmRounds int
	Seed               uint64

	dear bool
}

func (s Shape) phase(rounds int, load float64) Phase {
	return Phase{Length: time.Duration(rounds) * s.Service, Workers: s.Workers, Service: s.Service, Load: load}
}

func (s Shape) scenario(phases ...Phase) Scenario {
	deadline := 5 * phases[len(phases)-1].Service
	if s.dear {
		deadline *= 10
	}
	return Scenario{Phases: phases, Cost: s.Cost, Deadline: max(time.Second, deadline), Seed: s.Seed}
}

// Cold offers a load to a limiter that has seen nothing.
func (s Shape) Cold(load float64) Scenario { return s.scenario(s.phase(s.Rounds, load)) }

// Warm steps from half load to the given one.
func (s Shape) Warm(load float64) Scenario {
	return s.scenario(s.phase(s.WarmRounds, 0.5), s.phase(s.Rounds, load))
}

// Mixed makes one request in ten a hundred times dearer. The deadline allows for the dear ones.
func (s Shape) Mixed() Shape {
	s.Cost, s.dear = Mixed(0.1, 100), true
	return s
}

// Crowded is Warm on a backend that takes half as long again when it holds twice as many requests as workers.
func (s Shape) Crowded(load float64) Scenario {
	scenario := s.Warm(load)
	scenario.Crowding = 0.5
	return scenario
}

// Slowed multiplies the service time for good under steady arrivals, which then make the given load.
func (s Shape) Slowed(factor, load float64) Scenario {
	after := s.phase(s.Rounds, load)
	after.Service = time.Duration(factor * float64(s.Service))
	return s.scenario(s.phase(s.WarmRounds, load/factor), after)
}

// Resized multiplies the workers under steady arrivals, which made the given load before.
func (s Shape) Resized(factor, load float64) Scenario {
	after := s.phase(s.Rounds, load/factor)
	after.Workers = max(1, int(factor*float64(s.Workers)))
	return s.scenario(s.phase(s.WarmRounds, load), after)
}
