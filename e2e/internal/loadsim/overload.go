package loadsim

import "fmt"

// Shape is one route in front of one pool, and how long to measure it.
type Shape struct {
	Workers int
	Mean    float64 // service time
	Cost    Cost
	// Length is that of the measured spell, and Warm that of any before it.
	Length, Warm float64
}

// Capacity is the requests a second that the pool can finish.
func (s Shape) Capacity() float64 { return float64(s.Workers) / s.Mean }

func (s Shape) String() string { return fmt.Sprintf("%d workers, %g ms", s.Workers, 1000*s.Mean) }

// spell is a stretch of steady arrivals, as a multiple of capacity.
type spell struct{ length, load float64 }

// service measures the last of the spells. It is settled after a third of that.
func (s Shape) service(name string, spells ...spell) Service {
	service, pool := Service{Name: name, Deadline: max(1, 5*s.Mean)}, &Pool{Workers: s.Workers}
	for _, spell := range spells {
		service.Onset, service.Length = service.Length, service.Length+spell.length
		service.Flows = append(service.Flows, Flow{
			Route: "api", Rate: spell.load * s.Capacity(), From: service.Onset, To: service.Length, Mean: s.Mean, Cost: s.Cost, Pool: pool, Quick: true,
		})
	}
	service.Settled = service.Onset + s.Length/3
	return service
}

// Cold offers a load to a limiter that has seen nothing.
func (s Shape) Cold(load float64) Service {
	return s.service(fmt.Sprintf("%gx from cold", load), spell{s.Length, load})
}

// Step goes from half load to the given one.
func (s Shape) Step(load float64) Service {
	return s.service(fmt.Sprintf("%gx", load), spell{s.Warm, 0.5}, spell{s.Length, load})
}

// Again is Step on a route that has been through a short overload before, and has since been quiet.
func (s Shape) Again(load float64) Service {
	const quiet = 10 // Long enough to go free.
	return s.service(fmt.Sprintf("%gx, a second time", load), spell{s.Warm, 2}, spell{max(quiet, s.Warm), min(0.5, 200/s.Capacity())}, spell{s.Length, load})
}

// Mixed makes one request in ten a hundred times dearer. The deadline allows for the dear ones.
func (s Shape) Mixed(service func(Shape, float64) Service, load float64) Service {
	s.Cost = Mixed(0.1, 100)
	mixed := service(s, load)
	mixed.Name, mixed.Deadline = "Mixed costs, "+mixed.Name, max(1, 50*s.Mean)
	return mixed
}

// Crowded is Step on a pool that takes half as long again when it holds twice as many requests as workers.
func (s Shape) Crowded(load float64) Service {
	service := s.Step(load)
	service.Name, service.Flows[0].Pool.Crowding = "Slows when crowded, "+service.Name, 0.5
	return service
}

// Slowed doubles the service time for good under steady arrivals, which then make the given load.
func (s Shape) Slowed(load float64) Service {
	service := s.service(fmt.Sprintf("%gx after service time doubles", load), spell{s.Warm, load / 2}, spell{s.Length, load / 2})
	service.Flows[1].Slowdown = Ramp(0, 0, 2)
	return service
}

// Resized multiplies the workers under steady arrivals, which made the given load before.
func (s Shape) Resized(factor, load float64) Service {
	service := s.service(fmt.Sprintf("%gx, then %g of the workers", load, factor), spell{s.Warm, load}, spell{s.Length, load})
	pool := service.Flows[0].Pool
	pool.ResizeAt, pool.Resized = service.Onset, max(1, int(factor*float64(s.Workers)))
	return service
}

// Healthy measures the whole of a service that keeps up, which has no deadline.
func (s Service) Healthy() Service {
	s.Settled, s.Deadline = s.Onset, 0
	return s
}

// With changes each flow of a service.
func (s Service) With(name string, change func(*Flow)) Service {
	s.Name += ", " + name
	for i := range s.Flows {
		change(&s.Flows[i])
	}
	return s
}

// Beside adds flows to a service.
func (s Service) Beside(name string, flows ...Flow) Service {
	s.Name, s.Flows = s.Name+", beside "+name, append(s.Flows, flows...)
	return s
}
