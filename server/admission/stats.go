package admission

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/flyball/flyball/server/internal/capacity"
)

// Stats is a Limiter's or a Bulkhead's state at one moment. Counters are cumulative, and
// Arrived = Admitted + Abandoned + Refused.Total() + Queued. Exempt requests are in none of them.
type Stats struct {
	Arrived   uint64
	Admitted  uint64
	Completed uint64 // admitted and since released
	Abandoned uint64 // left while waiting
	Refused   Refusals
	// WouldRefuse estimates what would have been refused. It is nil without Config.Observe.
	WouldRefuse Refusals

	// Limit is MaxLimit, or what memory leaves of it, while every route is free. Otherwise it is the limits of the
	// routes that are held back, plus what the rest have in flight.
	Limit    int
	InFlight int
	Queued   int

	// QueueAge is how long the requests admitted in the last 2.5 to 5 s had waited, to within 10%.
	QueueAge Percentiles
	// Drain is how long the work in flight and queued would take to finish if no more came.
	Drain time.Duration
	// Latency is the recent mean time from admission to release.
	Latency time.Duration
	// Level is the smoothed share of capacity in use, from 0 to 1, as in the Backpressure field. It is that of
	// the fullest route.
	Level float64

	// Memory and CPU are the readings that Config describes. A Bulkhead has none.
	Memory float64
	CPU    time.Duration

	// Routes has the busy routes, at most 64, and "(other)" for all the rest, in order of name. A route is busy from an
	// eighth of the arrivals, or eight requests in flight. A Bulkhead has none.
	Routes []RouteStats
	// QuotaStore is nil without a Quota.Store.
	QuotaStore *QuotaStoreStats
}

// QuotaStoreStats says whether the quota is being shared.
type QuotaStoreStats struct {
	// Up is false from when the store fails or is slow until it answers in time again.
	Up bool
	// Fallbacks counts the requests that were judged by this process's own quota instead.
	Fallbacks uint64
}

// RouteStats is one route's state. Routes that wait for the same resource have the same Limit, Queued and Level.
type RouteStats struct {
	Route string
	State State
	// Limit is 0 while the route is not held back.
	Limit, InFlight, Queued int
	// Refused counts for all reasons but the quota, since the route became busy. With Config.Observe it is the estimate.
	Refused uint64
	Latency time.Duration
	Level   float64
}

// State is how far a route is held back: "free", "trial" or "limited".
type State = capacity.State

// The states. A Free route has no limit of its own. On Trial its requests wait, to see whether that lowers latency, and
// are refused only past MaxQueue, a MaxWait that was set, or their budget. If it does the route is Limited, and a
// lasting excess is refused.
const (
	Free    = capacity.Free
	Trial   = capacity.Trial
	Limited = capacity.Limited
)

// Percentiles summarises a set of durations.
type Percentiles struct{ P50, P90, P99 time.Duration }

// Refusals counts refusals by reason.
type Refusals map[Reason]uint64

// Total is the count over all reasons.
func (r Refusals) Total() (total uint64) {
	for _, count := range r {
		total += count
	}
	return total
}

func (c *controller) stats() Stats {
	now := c.lock()
	defer c.unlock()
	s := Stats{
		Arrived: c.arrived, Admitted: c.admitted, Completed: c.completed, Abandoned: c.abandoned,
		Refused: maps.Clone(c.refused), WouldRefuse: maps.Clone(c.wouldRefuse),
		Limit: c.global.limit, InFlight: c.global.inFlight, Queued: c.queued,
		QueueAge: c.waits.percentiles(),
		Drain:    duration(c.global.drain()),
		Latency:  duration(c.meter.Mean()),
		Level:    c.global.level.Value,
	}
	if c.routes == nil {
		return s
	}
	s.Memory, s.CPU = c.pressure.Memory, c.pressure.CPU
	held := s.InFlight
	for _, p := range c.pools {
		held += p.limit - p.inFlight
		s.Limit, s.Drain = min(c.global.limit, max(held, p.limit)), max(s.Drain, duration(p.drain()))
	}
	for _, r := range c.routes.busy {
		route := RouteStats{
			Route: r.name, State: r.state(), InFlight: r.inFlight, Refused: r.refused,
			Latency: duration(r.meter.Mean()), Level: max(c.global.level.Value, r.levelAt(now)),
		}
		if r.pool != nil {
			route.Limit, route.Queued = r.pool.limit, r.pool.queue.Len()
		}
		s.Routes, s.Level = append(s.Routes, route), max(s.Level, route.Level)
	}
	slices.SortFunc(s.Routes, func(a, b RouteStats) int { return cmp.Compare(a.Route, b.Route) })
	return s
}
