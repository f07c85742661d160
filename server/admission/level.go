package admission

import "math"

const (
	// levelHorizon is the least time over which demand is averaged: long enough that one person's typing is no surge.
	levelHorizon = 1.0
	// A client acts on a level until its next answer, seconds later. The level must move more slowly than that, or
	// clients would all let go at once, and all hold back at once.
	levelSettling = 15.0
	// But it stays between these multiples of demand, so it shows at once that a crowd has come, or gone.
	levelFloor, levelCeiling = 0.7, 2.5
)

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
	demand := max(0, l.rate*baseline/capacity, l.stuck)
	settled := demand + (l.value-demand)*math.Exp(-elapsed/levelSettling)
	l.value = min(max(settled, levelFloor*demand, l.stuck), levelCeiling*demand, 1)
}
