package admission

import "math"

const (
	// swing is how far the limit is moved to either side, as a share of the slack.
	swing = 0.4
	// The slack stays between these multiples of its usual size.
	leastLean, mostLean = 0.3, 2.5
)

// slope finds out whether a saturated server finishes more with a little more concurrency, or less. Some slow down
// when crowded and are best held at their capacity; others approach their peak gradually and want more. The limit
// swings a little from one window to the next, and the throughput on the two sides is compared.
type slope struct {
	lean      float64 // logarithm of the factor on the slack
	centre    float64 // of the swing; 0 while there is none
	up        bool
	low, high load
}

func (s *slope) factor() float64 { return math.Exp(s.lean) }

// next returns the next limit, for the given capacity and slack in slots.
func (s *slope) next(capacity, slack float64) float64 {
	s.centre, s.up = capacity+slack, !s.up
	if s.up {
		return s.centre + swing*slack
	}
	return s.centre - swing*slack
}

// add takes a sample, and leans towards the better side once each has the needed number.
func (s *slope) add(sample load, needed float64) {
	if sample.concurrency > s.centre {
		s.high.add(sample)
	} else {
		s.low.add(sample)
	}
	if min(s.low.count, s.high.count) < needed {
		return
	}
	gain := math.Log(s.high.concurrency / s.high.latency / (s.low.concurrency / s.low.latency))
	elasticity := gain / max(0.1, math.Log(s.high.concurrency/s.high.count/(s.low.concurrency/s.low.count)))
	if !math.IsNaN(elasticity) {
		s.lean = min(max(0.95*s.lean+0.25*min(max(elasticity-0.1, -2), 2), math.Log(leastLean)), math.Log(mostLean))
	}
	s.low, s.high = load{}, load{}
}

// pause drops the comparison under way, which a probe or a sudden change would spoil.
func (s *slope) pause() { *s = slope{lean: s.lean} }
