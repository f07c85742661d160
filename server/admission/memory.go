package admission

import "math"

const (
	// Memory cuts a limit that begins at this multiple of the requests usually in flight, and this many more.
	headroom, leastHeadroom = 2.5, 8
	// memoryCreep is how long lasting, steady pressure takes to allow e times the concurrency. A heap that sits at 85%
	// because of a cache must not hold a server for ever to the limit it had at night.
	memoryCreep = 20.0
	// usualSpan is the time over which the requests in flight are averaged.
	usualSpan = 1.0
)

// memoryLimit turns memory pressure into a limit.
type memoryLimit struct {
	usual  float64 // requests in flight
	before float64 // the limit that is cut; zero without pressure
}

// review returns the most requests that the given room allows.
func (m *memoryLimit) review(elapsed seconds, room float64, inFlight int, wanted bool) int {
	m.usual += -math.Expm1(-elapsed/usualSpan) * (float64(inFlight) - m.usual)
	switch {
	case room == 1:
		m.before = 0
		return math.MaxInt
	case m.before == 0:
		m.before = max(headroom*m.usual, float64(inFlight)) + leastHeadroom
	case wanted:
		m.before *= 1 + room*min(elapsed, 1)/memoryCreep
	}
	return int(math.Ceil(min(room*m.before, math.MaxInt32)))
}
