package capacity

const (
	// meterMemory is how many requests the mean rests on.
	meterMemory = 64
	// The quickest figure has this share of latencies under it, and moves by up to this share of itself for each.
	quickShare, quickStep = 0.05, 0.2
	// mostVariation keeps one freak request from making every queue look like chance.
	mostVariation = 30
)

// Meter follows recent latency. The zero Meter is ready, and reads zero.
type Meter struct {
	count, mean, square, quickest float64
}

// Add takes a request's latency.
func (m *Meter) Add(latency seconds) {
	weight := 1.0 / meterMemory
	if m.count < meterMemory {
		m.count++
		weight = 1 / m.count
	}
	m.mean += weight * (latency - m.mean)
	m.square += weight * (latency*latency - m.square)
	switch {
	case m.count == 1:
		m.quickest = latency/2 + shortestLatency
	case latency > m.quickest:
		m.quickest *= 1 + quickStep*quickShare
	case m.quickest > shortestLatency:
		m.quickest *= 1 - quickStep*(1-quickShare)
	}
}

// Mean is the mean latency.
func (m *Meter) Mean() seconds { return m.mean }

// Quickest is about the least that a request takes.
func (m *Meter) Quickest() seconds { return m.quickest }

// Doubt lowers Quickest a little. With no samples to correct it, an old figure could refuse short budgets for ever.
func (m *Meter) Doubt() { m.quickest *= 1 - quickStep*quickShare }

// Burstiness is 1 plus the squared variation of latency. Queues that form by chance grow in proportion to it.
func (m *Meter) Burstiness() float64 {
	if m.count < meterMemory/4 || m.mean < shortestLatency {
		return 1 + assumedSpread*assumedSpread
	}
	return min(max(1, m.square/(m.mean*m.mean)), mostVariation)
}

// StallTime is how long it takes, with no request ending, before that is more than bad luck.
func (m *Meter) StallTime() seconds {
	const shortest, latencies = 0.25, 3
	return max(shortest, latencies*m.mean*m.Burstiness())
}
