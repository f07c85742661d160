package loadsim

import "github.com/flyball/flyball/server/admission"

// Service is a backend and its traffic. Times are in seconds from the start.
type Service struct {
	Name  string
	Flows []Flow
	// Length is when arrivals stop. Requests count from Onset, and their latency counts as settled from Settled.
	Length, Onset, Settled float64
	// Deadline is when an answer stops being useful, or 0 for never. The limiter is not told.
	Deadline float64
	// Leave says that callers hang up at the deadline.
	Leave bool
}

// Flow is one kind of request. It arrives at Rate, in Bursts or from Callers.
type Flow struct {
	Route string
	// Paths spreads it over that many routes, some far more popular than others if Skewed.
	Paths  int
	Skewed bool
	Caller admission.Caller

	Rate     float64 // Poisson arrivals a second
	Burst    int     // at once, and again after each Every
	Every    float64
	Callers  int     // who each send again as soon as they are answered
	From, To float64 // To is 0 for the end

	Mean float64 // service time
	Cost Cost
	// Slowdown multiplies the service time at each moment. It may be nil.
	Slowdown func(at float64) float64
	// Pool is what it waits for, or nil if its handler only sleeps.
	Pool *Pool
	// Quick marks a route whose latency people notice.
	Quick bool
}

// Pool is some workers behind an unbounded queue.
type Pool struct {
	Workers int
	Kind    PoolKind
	// Crowding slows it: with twice as many requests as workers, each takes 1+Crowding times as long.
	Crowding float64
	// From ResizeAt, a FirstCome pool has Resized workers, unless that is 0.
	ResizeAt float64
	Resized  int
}

// PoolKind is how a pool shares out its workers.
type PoolKind int

// The kinds.
const (
	FirstCome  PoolKind = iota // and finishes all that it was given
	Cancelling                 // the same, but drops waiting work whose caller has left
	TimeShared                 // works on everything at once, as CPUs do
	Sharded                    // gives each request to one worker at random, as a load balancer does
	AnyOrder                   // serves a waiter at random, as database/sql does
)

// OnOnePath is the service with all its requests on one route.
func (s Service) OnOnePath() Service {
	flows := make([]Flow, len(s.Flows))
	for i, flow := range s.Flows {
		flow.Route, flow.Paths = "graphql", 0
		flows[i] = flow
	}
	s.Name, s.Flows = s.Name+", on one path", flows
	return s
}

// Ramp is a Slowdown that reaches factor over the given time.
func Ramp(from, over, factor float64) func(float64) float64 {
	return func(at float64) float64 { return 1 + (factor-1)*min(1, max(0, (at-from)/max(over, 1e-9))) }
}
