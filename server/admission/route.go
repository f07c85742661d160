package admission

import "github.com/flyball/flyball/server/internal/capacity"

// route is what is known of one kind of request.
type route struct {
	hash     uint64
	name     string  // empty until it has been seen twice
	arrivals float64 // lately
	users    int     // requests that point to it
	busy     bool    // it is a lane

	watch   capacity.Watch
	meter   capacity.Meter
	slope   capacity.Slope
	link    capacity.Link // to its own pool
	level   capacity.Level
	levelOn seconds // when the level was last reviewed

	// The rest is a lane's.
	holding     int // requests that count towards its limit
	pool        *pool
	member      capacity.Member
	shadow      *capacity.Shadow // in place of a pool, when observing
	peerLink    capacity.Link    // to another
	comparisons int              // verdicts of that link, so that each pool has a turn
	work        seconds          // that a request may take of a CPU
	refused     uint64
}

func (r *route) state() State {
	switch {
	case r.pool != nil:
		return r.pool.model.State()
	case r.shadow != nil:
		return Limited
	}
	return Free
}

func (r *route) count(change int) {
	if r.holding += change; r.pool != nil {
		r.pool.inFlight += change
	}
}

func (r *route) end(now seconds, seat capacity.Seat, outcome capacity.Outcome, heldBack bool) {
	r.watch.End(now, seat, outcome)
	if !outcome.Served && (outcome.Latency <= r.meter.Mean() || r.meter.Mean() == 0) {
		return
	}
	if r.meter.Add(outcome.Latency); !heldBack {
		r.slope.Add(now, seat.Concurrency, outcome.Latency)
	}
}

func (r *route) levelAt(now seconds) float64 {
	if elapsed := now - r.levelOn; elapsed >= tickInterval {
		r.levelOn = now
		r.level.Review(elapsed, r.slope.Cost(now), r.meter.Mean(), false)
	}
	if r.pool != nil {
		return r.pool.level.Value
	}
	return r.level.Value
}
