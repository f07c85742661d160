package admission

import "math"

// levelHorizon is the least time over which demand is averaged: long enough that one person's typing is no surge,
// and short beside the seconds that clients take to respond, so that the loop does not ring.
const levelHorizon = 1.0

// level is demand as a share of capacity. Counting slots would not do: the limit of a quiet server says little
// about its size, and a server of one worker is always either idle or full.
type level struct {
	asked float64 // requests since the last review, less those that left without being served
	rate  float64 // the same, smoothed, in a second
	stuck float64 // smoothed share of the time that a request has been waiting too long
	value float64
}

func (l *level) review(elapsed seconds, capacity float64, baseline seconds, stuck bool) {
	blend := -math.Expm1(-elapsed / min(max(levelHorizon, 4*baseline), mostPatience))
	// Demand far past capacity is not remembered, or the level would stay at 1 long after a flood.
	l.rate = min(l.rate+blend*(l.asked/elapsed-l.rate), 1.25*capacity/baseline)
	l.asked = 0
	l.stuck -= blend * l.stuck
	if stuck {
		l.stuck += 2 * blend
	}
	l.stuck = min(l.stuck, 1.25)
	l.value = min(1, max(0, l.rate*baseline/capacity, l.stuck))
}
