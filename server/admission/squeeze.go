package admission

import (
	"math"

	"github.com/flyball/flyball/server/internal/pressure"
)

// squeezeCreep is how long lasting, steady pressure takes to allow e times the concurrency. A heap that sits at 85%
// because of a cache must not hold a server for ever to the limit it had at night.
const squeezeCreep = 60.0

// squeeze turns memory and CPU pressure into a ceiling on the limit.
type squeeze struct {
	monitor *pressure.Monitor // nil in a bulkhead
	// cpus is the least limit under CPU pressure. With fewer requests than CPUs, some would stand idle.
	cpus  int
	state pressure.State
	// before is the limit when pressure began. The estimator's own limit will not do, since it would grow to make
	// up for the cut.
	before float64
	limit  int
}

func (s *squeeze) review(elapsed seconds, limit int, wanted bool) {
	if s.state.Room = 1; s.monitor != nil {
		s.state = s.monitor.State()
	}
	if s.state.Room == 1 {
		s.before, s.limit = 0, math.MaxInt
		return
	}
	if s.before == 0 {
		s.before = float64(limit)
	} else if wanted && s.limit < limit {
		s.before *= 1 + s.state.Room*min(elapsed, 1)/squeezeCreep
	}
	if s.limit = int(math.Ceil(s.state.Room * s.before)); !s.state.ShortOfMemory {
		s.limit = max(s.limit, s.cpus)
	}
}
