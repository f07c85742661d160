package admission

import "math"

// seconds is a duration, or a moment on a gate's clock. The estimates are ratios and means, so it is a float.
type seconds = float64

const (
	// A cohort has this many members for each unit of squared variation, which puts the standard error of its
	// mean near 9%.
	cohortPerVariation = 128
	leastCohort        = 12
	largestCohort      = 2000
	// cohortMemory is how many cohorts that agree are averaged.
	cohortMemory = 4
	// A difference of this many standard errors is a change, not noise.
	significant = 3
)

// moments accumulates latencies.
type moments struct{ count, sum, squares float64 }

func (m *moments) add(latency seconds) {
	m.count++
	m.sum += latency
	m.squares += latency * latency
}

func (m moments) mean() seconds     { return m.sum / m.count }
func (m moments) variance() float64 { return max(0, m.squares/m.count-m.mean()*m.mean()) }

// baseline is the mean latency of requests that met no queue. The minimum would be easier to find, but where
// costs differ it describes only the cheapest request, and everything else would look like overload.
//
// It is measured on cohorts: sets of requests chosen at admission and counted when the last has ended. Counting
// requests as they end would see the quick ones first.
type baseline struct {
	mean      seconds // 0 until a request has ended
	variation float64 // variance over squared mean
	known     moments

	cohort   uint32 // names the present cohort; 0 marks a request outside any
	seats    int    // members still to admit
	running  int
	startSum seconds // of the running members
	ended    moments
}

// open abandons the present cohort and begins one that takes at least the given number of members.
func (b *baseline) open(least int) {
	b.cohort = max(1, b.cohort+1)
	b.seats = min(max(least, leastCohort, int(cohortPerVariation*b.variation)), largestCohort)
	b.running, b.startSum, b.ended = 0, 0, moments{}
}

// join enrols a request if there is a seat, and returns its cohort.
func (b *baseline) join(start seconds) uint32 {
	if b.seats == 0 {
		return 0
	}
	b.seats--
	b.running++
	b.startSum += start
	return b.cohort
}

// leave takes out a member that has ended; a negative latency is no sample.
func (b *baseline) leave(start, latency seconds) {
	b.running--
	b.startSum -= start
	if latency >= 0 {
		b.ended.add(latency)
	}
}

// complete reports whether the cohort is full and has ended.
func (b *baseline) complete() bool { return b.seats == 0 && b.running == 0 }

// guess stands in for the mean until the first cohort has ended. Members still running count as if they ended now.
func (b *baseline) guess(now seconds) {
	running := float64(b.running)
	b.mean = max(shortestLatency, (b.ended.sum+running*now-b.startSum)/(b.ended.count+running))
	b.variation = b.ended.variance() / (b.mean * b.mean)
}

// merge counts the cohort, and reports whether it replaced what was known rather than refined it.
func (b *baseline) merge() (changed bool) {
	fresh, known := b.ended, b.known
	if fresh.count == 0 {
		return false
	}
	if known.count > 0 {
		gap := math.Abs(fresh.mean() - known.mean())
		noise := math.Sqrt(max(fresh.variance(), known.variance())/fresh.count + known.variance()/known.count)
		changed = gap > significant*noise+0.05*known.mean()
		if !changed {
			keep := min(1, (cohortMemory-1)*fresh.count/known.count)
			fresh = moments{fresh.count + keep*known.count, fresh.sum + keep*known.sum, fresh.squares + keep*known.squares}
		}
	}
	b.known = fresh
	b.mean = max(shortestLatency, fresh.mean())
	b.variation = fresh.variance() / (b.mean * b.mean)
	return changed
}

// noise is the standard error of a mean of count latencies, as a share of the baseline.
func (b *baseline) noise(count float64) float64 { return math.Sqrt(b.variation / count) }
