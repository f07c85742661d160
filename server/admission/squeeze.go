package admission

import "math"

const (
	// Memory cuts a limit that begins at this multiple of the requests usually in flight, and this many more.
	headroom, leastHeadroom = 2.5, 8
	// squeezeCreep is how long lasting, steady pressure takes to allow e times the concurrency. A heap that sits at 85%
	// because of a cache must not hold a server for ever to the limit it had at night.
	squeezeCreep = 20.0
	// usualSpan is the time over which the requests in flight are averaged.
	usualSpan = 1.0
)

// squeeze turns memory pressure into a limit.
type squeeze struct {
	usual  float64 // requests in flight
	before float64 // the limit that is cut; zero without pressure
}

// review returns the most requests that the given room allows.
func (s *squeeze) review(elapsed seconds, room float64, inFlight int, wanted bool) int {
	s.usual += -math.Expm1(-elapsed/usualSpan) * (float64(inFlight) - s.usual)
	switch {
	case room == 1:
		s.before = 0
		return math.MaxInt
	case s.before == 0:
		s.before = max(headroom*s.usual, float64(inFlight)) + leastHeadroom
	case wanted:
		s.before *= 1 + room*min(elapsed, 1)/squeezeCreep
	}
	return int(math.Ceil(min(room*s.before, math.MaxInt32)))
}
