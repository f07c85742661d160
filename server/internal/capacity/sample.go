package capacity

import "math"

const (
	// shortestLatency keeps ratios finite where the clock is coarse or stands still.
	shortestLatency = 1e-6
	// leastSpread keeps a route whose requests all cost the same from treating every wobble as a change.
	leastSpread = 0.3
	// assumedSpread, that of a typical database query, counts as this many requests until more have been seen.
	assumedSpread, assumedWeight = 0.5, 4
	// significant is the number of standard errors from which a difference is not noise.
	significant = 2.5
)

// sample summarises latencies by their logarithms. A queue adds its wait to every request, which shows most in the
// quick ones, while a plain mean is at the mercy of a few very slow ones.
//
// Samples are compared by slowness: latency over what is usual for the request's route. A change in the mix of a
// pool's routes then does not pass for a change in its queue.
type sample struct{ count, logs, squares, usuals, concurrencies float64 }

// add takes count requests like m.
func (s *sample) add(latency seconds, m PoolMark, count float64) {
	l := math.Log(max(latency, shortestLatency)) - m.usual
	*s = s.and(sample{count, count * l, count * l * l, count * m.usual, count * m.concurrency}, 1)
}

// plus merges other with s, which counts as no more than most requests.
func (s sample) plus(other sample, most float64) sample {
	return other.and(s, min(1, most/max(1, s.count)))
}

func (s sample) and(o sample, weight float64) sample {
	return sample{
		s.count + weight*o.count, s.logs + weight*o.logs, s.squares + weight*o.squares,
		s.usuals + weight*o.usuals, s.concurrencies + weight*o.concurrencies,
	}
}

// typical and slowness are geometric means.
func (s sample) typical() seconds     { return math.Exp((s.logs + s.usuals) / s.count) }
func (s sample) slowness() float64    { return math.Exp(s.logs / s.count) }
func (s sample) concurrency() float64 { return s.concurrencies / s.count }

// spread is the standard deviation of the logarithm of slowness.
func (s sample) spread() float64 {
	deviations := max(0, s.squares-s.logs*s.logs/s.count) + assumedWeight*assumedSpread*assumedSpread
	return max(leastSpread, math.Sqrt(deviations/(s.count+assumedWeight)))
}

// noise is the standard error of the logarithm of the ratio between two samples.
func (s sample) noise(other sample) float64 {
	return max(s.spread(), other.spread()) * math.Sqrt(1/s.count+1/other.count)
}

// over is how many standard errors slower s is than other.
func (s sample) over(other sample) float64 {
	return (s.logs/s.count - other.logs/other.count) / s.noise(other)
}
