package capacity

import "math"

const (
	// Demand is averaged over four latencies, between these times: long enough that one person's typing is no surge.
	shortestHorizon, longestHorizon = 1.0, 10.0
	// A client acts on a level until its next answer, seconds later. The level must move more slowly than that, or
	// clients would all let go at once, and all hold back at once.
	levelSettling = 15.0
	// But it stays between these multiples of demand, so it shows at once that a crowd has come, or gone.
	levelFloor, levelCeiling = 0.7, 2.5
	// mostDemand is all that is remembered of a flood, or the level would stay at 1 long after it.
	mostDemand = 1.25
)

// Level is demand as a share of capacity. Counting slots would not do: a free route has none, and a server of one
// worker is always either idle or full. The zero Level is ready.
type Level struct {
	// Asked counts requests since the last review, less those that left without being served.
	Asked float64
	// Value is from 0 to 1.
	Value float64

	rate  float64 // Asked, smoothed, in a second
	stuck float64 // smoothed share of the time that a request has been waiting too long
}

// Review moves the level on. cost is how much of the capacity's time one request takes: 1 over the rate when full.
func (l *Level) Review(elapsed, cost, latency seconds, stuck bool) {
	blend := -math.Expm1(-elapsed / min(max(shortestHorizon, 4*latency), longestHorizon))
	l.rate = min(l.rate+blend*(l.Asked/elapsed-l.rate), mostDemand/cost)
	l.Asked = 0
	if l.stuck -= blend * l.stuck; stuck {
		l.stuck = min(l.stuck+2*blend, mostDemand)
	}
	demand := max(0, l.rate*cost, l.stuck)
	settled := demand + (l.Value-demand)*math.Exp(-elapsed/levelSettling)
	l.Value = min(max(settled, levelFloor*demand, l.stuck), levelCeiling*demand, 1)
}

const (
	// A Slope is looked at after each slopeStep requests, and starts afresh once it is known to within slopePrecision
	// of latency over concurrency, or is plainSlope standard errors, or has had longestSlope requests.
	slopeStep, longestSlope    = 24, 2400
	slopePrecision, plainSlope = 0.15, 6
	// slopeFading is how long a cost that is no longer confirmed takes to fall e times. If it were forgotten at once,
	// clients that hold back because of it would surge, find it again, and hold back again.
	slopeFading = 30.0
)

// Slope finds a free route's capacity without testing it. Chance now and then puts more requests on a backend than it
// has workers, and each one more then adds the time between two completions to latency. Where there is no queue,
// it adds nothing. So a small backend shows its capacity early, and a large one only near the top: until then its level is
// 0. The zero Slope is ready.
type Slope struct {
	usual   float64 // concurrency
	fit     regression
	last    seconds // the slope before this one
	cost    seconds
	foundAt seconds
}

// Add takes a request's latency, and the concurrency at its admission.
func (s *Slope) Add(now seconds, concurrency int, latency seconds) {
	n := float64(concurrency)
	if s.usual += (n - s.usual) / meterMemory; n+1 <= s.usual {
		return // The queue, if there is one, is at the top.
	}
	t := &s.fit
	if t.add(n, latency); int(t.count)%slopeStep != 0 {
		return
	}
	slope, noise := t.slope()
	if noise*t.x > slopePrecision*t.y && slope < plainSlope*noise && t.count < longestSlope {
		return
	}
	if slope < significant*noise {
		slope = 0
	}
	// A route that slows for good has more in flight afterwards, which passes for a slope once.
	if agreed := min(max(slope, s.last), doubtful*min(slope, s.last), t.y/t.x); agreed > s.Cost(now) {
		s.cost, s.foundAt = agreed, now
	}
	s.last, *t = slope, regression{}
}

// Set takes the cost that a Pool has measured.
func (s *Slope) Set(now, cost seconds) { *s = Slope{usual: s.usual, cost: cost, foundAt: now} }

// Cost is as for Level.Review, or zero if no queue has been seen.
func (s *Slope) Cost(now seconds) seconds { return s.cost * math.Exp((s.foundAt-now)/slopeFading) }
