package admission

import "math"

// seconds is a duration, or a moment on a gate's clock. The estimates are ratios and means, so it is a float.
type seconds = float64

const (
	// A cohort has this many members for each unit of squared variation, which puts the standard error of its
	// mean near 9%.
	cohortPerVariation = 128
	leastCohort        = 6
	largestCohort      = 2000
	// cohortMemory is how many cohorts that agree are averaged.
	cohortMemory = 3
	// A difference of this many standard errors is a change, not noise.
	significant = 3
	// assumedVariation stands in until it is measured: that of a typical database query.
	assumedVariation = 0.3
	// mostVariation keeps one freak request from making windows so long that the limit stops moving.
	mostVariation = 30
	// leastFirm is the fewest samples that a baseline is trusted on.
	leastFirm = 32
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
	mean             seconds // 0 until a request has ended
	variation        float64 // variance over squared mean
	known            moments
	early            moments // all samples, while little is known
	spread, observed float64 // variation within windows, and how many samples that rests on

	cohort   uint32 // names the present cohort; 0 marks a request outside any
	seats    int    // members still to admit
	running  int
	startSum seconds // of the running members
	ended    moments
}

// open abandons the present cohort and begins one of about the given size.
func (b *baseline) open(size float64) {
	b.cohort = max(1, b.cohort+1)
	b.seats = int(min(max(size, leastCohort), largestCohort))
	b.running, b.startSum, b.ended = 0, 0, moments{}
}

// enough is the size of cohort that measures the mean well.
func (b *baseline) enough() float64 { return max(2*leastCohort, cohortPerVariation*b.variation) }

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
}

// merge counts the cohort, and reports whether it replaced what was known rather than refined it. doubt is the
// factor by which the mean is suspected to have risen, or 1; trust is the most weight that the old figure keeps.
func (b *baseline) merge(doubt, trust float64) (changed bool) {
	fresh, known := b.ended, b.known
	if fresh.count == 0 {
		return false
	}
	if known.count > 0 {
		gap := math.Log(max(shortestLatency, fresh.mean()) / b.mean)
		surprise := math.Abs(gap) / (b.noise(fresh.count) + b.error()/2 + 0.02)
		// What was known counts for less the more the cohort contradicts it, and less again as far as it bears
		// out the doubt: too low a baseline costs goodput, while one too high costs only a little latency.
		trust /= 1 + math.Pow(surprise/2, 6)
		if doubt > 1 && gap > 0 {
			trust *= max(0, 1-gap/max(0.6*math.Log(doubt), 2*b.noise(fresh.count), 0.05))
		}
		changed = trust < 0.1
		keep := trust * min(1, cohortMemory*max(fresh.count, b.enough())/(known.count+fresh.count))
		fresh = moments{fresh.count + keep*known.count, fresh.sum + keep*known.sum, fresh.squares + keep*known.squares}
	}
	b.known = fresh
	b.mean = max(shortestLatency, fresh.mean())
	b.reckon()
	return changed
}

// observe notes the variation within a window of any requests. A small cohort can miss the rare, dear ones
// altogether; this notices them.
func (b *baseline) observe(window moments) {
	if b.known.count < leastFirm && b.early.count < 500 {
		// In the first moments the quick end together and then the slow, so only the whole shows the variation.
		b.early = moments{b.early.count + window.count, b.early.sum + window.sum, b.early.squares + window.squares}
		window, b.observed = b.early, 0
	}
	if mean := window.mean(); mean > shortestLatency {
		b.observed = min(b.observed+window.count, max(200, 4*window.count))
		within := window.variance() / (mean * mean) * window.count / (window.count - 1)
		b.spread += (within - b.spread) * window.count / b.observed
		b.reckon()
	}
}

// reckon updates the variation.
func (b *baseline) reckon() {
	// A few samples say little about variation, so the assumed figure counts as a few more.
	const weight = 12
	known := assumedVariation * weight
	if b.known.count > 0 {
		known += b.known.count * b.known.variance() / (b.mean * b.mean)
	}
	b.variation = min(max(b.spread, known/(b.known.count+weight)), mostVariation)
}

// firm reports whether the mean rests on enough samples to cut the limit deeply.
func (b *baseline) firm() bool { return b.known.count >= max(leastFirm, b.enough()/2) }

// error is the standard error of the mean, as a share of it.
func (b *baseline) error() float64 { return b.noise(max(firstLimit, b.known.count)) }

// noise is the standard error of a mean of count latencies, as a share of the baseline.
func (b *baseline) noise(count float64) float64 { return math.Sqrt(b.variation / count) }
