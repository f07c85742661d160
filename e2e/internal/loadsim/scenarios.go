package loadsim

import "time"

// Shape is a backend, and how long to measure it.
type Shape struct {
	Workers int
	Service time.Duration
	Cost    Cost
	// Rounds is the length of the measured phase, in service times.
	Rounds int
	Seed   uint64
}

// warmRounds is the length of the phase before the measured one, in service times.
const warmRounds = 100

func (s Shape) phase(rounds int, load float64) Phase {
	return Phase{Length: time.Duration(rounds) * s.Service, Workers: s.Workers, Service: s.Service, Load: load}
}

func (s Shape) scenario(phases ...Phase) Scenario {
	return Scenario{Phases: phases, Cost: s.Cost, Deadline: max(time.Second, 5*s.Service), Seed: s.Seed}
}

// Cold offers a load to a limiter that has seen nothing.
func (s Shape) Cold(load float64) Scenario { return s.scenario(s.phase(s.Rounds, load)) }

// Warm steps from half load to the given one.
func (s Shape) Warm(load float64) Scenario {
	return s.scenario(s.phase(warmRounds, 0.5), s.phase(s.Rounds, load))
}

// Mixed makes one request in ten a hundred times dearer. The deadline allows for the dear ones.
func (s Shape) Mixed(play func(Shape) Scenario) Scenario {
	s.Cost = Mixed(0.1, 100)
	scenario := play(s)
	scenario.Deadline = max(time.Second, 50*s.Service)
	return scenario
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
	scenario := s.scenario(s.phase(warmRounds, load/factor), after)
	scenario.Deadline = max(scenario.Deadline, 5*after.Service)
	return scenario
}

// Resized multiplies the workers under steady arrivals, which made the given load before.
func (s Shape) Resized(factor, load float64) Scenario {
	after := s.phase(s.Rounds, load/factor)
	after.Workers = max(1, int(factor*float64(s.Workers)))
	return s.scenario(s.phase(warmRounds, load), after)
}
