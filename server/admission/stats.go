package admission

import "time"

// Stats is a Limiter's or a Bulkhead's state at one moment. Counters are cumulative, and
// Arrived = Admitted + Abandoned + Refused.Total() + Queued. Exempt requests are in none of them.
type Stats struct {
	Arrived   uint64
	Admitted  uint64
	Completed uint64 // admitted and since released
	Abandoned uint64 // left while waiting
	Refused   Refusals

	Limit    int
	InFlight int
	Queued   int

	// QueueAge is how long the requests admitted in the last few seconds had waited.
	QueueAge Percentiles
	// Drain is how long the work in flight and queued would take to finish if no more came.
	Drain time.Duration
	// Latency is the recent mean time from admission to release.
	Latency time.Duration
	// Level is the smoothed share of capacity in use, from 0 to 1, as in the Backpressure field.
	Level float64

	// Memory and CPU are the readings that Config describes. A Bulkhead has none.
	Memory float64
	CPU    time.Duration
}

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
