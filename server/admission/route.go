package admission

import "github.com/flyball/flyball/server/internal/capacity"

// route is what is known of one kind of request.
type route struct {
	hash     uint64
	name     string  // empty until it has been seen twice
	arrivals float64 // lately
	users    int     // requests that point to it
	busy     bool    // it is judged by itself, and not with the rare routes

	detector capacity.Detector
	meter    capacity.Meter
	slope    capacity.Slope
	withPool capacity.Correlation
	level    capacity.Level
	levelOn  seconds // when the level was last reviewed

	// The rest is a busy route's.
	inFlight   int   // requests that hold one of its slots
	pool       *pool // nil while it is free
	member     capacity.Member
	dryRun     *capacity.DryRun     // in place of a pool, when observing
	withPeer   capacity.Correlation // with a pool that it is not in
	peersTried int                  // so that each pool has a turn
	work       seconds              // that a request may take of a CPU
	refused    uint64
}

func (r *route) state() State {
	switch {
	case r.pool != nil:
		return r.pool.model.State()
	case r.dryRun != nil:
		return Limited
	}
	return Free
}

func (r *route) addInFlight(change int) {
	r.inFlight += change
	if r.pool != nil {
		r.pool.inFlight += change
	}
}

func (r *route) end(now seconds, mark capacity.DetectorMark, outcome capacity.Outcome, heldBack bool) {
	r.detector.End(now, mark, outcome)
	if !outcome.Served && (outcome.Latency <= r.meter.Mean() || r.meter.Mean() == 0) {
		return
	}
	r.meter.Add(outcome.Latency)
	if !heldBack {
		r.slope.Add(now, mark.Concurrency, outcome.Latency)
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

// routing is the routes that one request belongs to. Both are nil in a Bulkhead.
type routing struct {
	// route is the one whose limit applies: the request's own if that is busy, or else the one that rare routes share.
	route *route
	// rare is its own route in that second case, if the table had room for it.
	rare    *route
	hasSlot bool
}

// own is the route that knows most about the request.
func (r *routing) own() *route {
	if r.rare != nil && r.rare.arrivals >= busyArrivals {
		return r.rare
	}
	return r.route
}

func (r *routing) takeSlot() {
	r.hasSlot = true
	r.route.addInFlight(1)
}

func (r *routing) freeSlot() {
	r.hasSlot = false
	r.route.addInFlight(-1)
}

// release frees the request's slot, if it has one, and lets the table forget its routes.
func (r *routing) release() {
	if r.hasSlot {
		r.freeSlot()
	}
	if r.route != nil {
		r.route.users--
	}
	if r.rare != nil {
		r.rare.users--
	}
}
