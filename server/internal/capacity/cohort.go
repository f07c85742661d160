package capacity

import "math"

const (
	// A cohort is a quarter of the requests in flight, between these sizes: enough for quartiles, and soon full.
	smallestCohort, largestCohort = 8, 32

	// One cohort is slower than another if its lower quartile passes both of these multiples of the other's quartiles.
	overLowerQuartile, overUpperQuartile = 1.4, 1.1
)

var never = math.Inf(1)

// cohort is a run of consecutive admissions. Its members are chosen before anything is known of them, since the
// requests that end first are the quick ones. Its quartiles are bounded long before its slowest member has ended.
type cohort struct {
	openedAt    seconds
	endsBefore  int     // of the route's requests, when it opened
	concurrency float64 // mean, at admission
	laterLow    seconds // the least lower quartile of the cohorts since

	size, joined, paused, ended, unserved int
	youngest                              seconds                // the latest start of a member, its pauses left out
	latencies                             [largestCohort]float32 // of those that ended, in order

	users int // members and references; at none it is used again
}

func (c *cohort) end(o Outcome) {
	i, latency := c.ended, float32(o.Latency)
	for ; i > 0 && c.latencies[i-1] > latency; i-- {
		c.latencies[i] = c.latencies[i-1]
	}
	c.latencies[i] = latency
	c.ended++
	if !o.Served {
		c.unserved++
	}
}

// atMost bounds the latency of the given rank from above.
func (c *cohort) atMost(rank int) seconds {
	if rank < c.ended {
		return seconds(c.latencies[rank])
	}
	return never
}

// atLeast bounds it from below, by the age of the members that still run.
func (c *cohort) atLeast(now seconds, rank int) seconds {
	if rank -= c.paused; rank < 0 {
		return 0
	}
	least := min(c.atMost(rank), now-c.youngest)
	if running := c.size - c.paused - c.ended; rank >= running {
		least = max(least, c.atMost(rank-running))
	}
	return least
}

func (c *cohort) lowerRank() int  { return c.size / 4 }
func (c *cohort) low() seconds    { return c.atMost(c.lowerRank()) }
func (c *cohort) median() seconds { return c.atMost((c.size - 1) / 2) }
func (c *cohort) high() seconds   { return c.atMost(c.size - 1 - c.size/4) }

// lasting is the least that the lower quartile has been from this cohort on. A later quick cohort shows that whatever
// slowed this one was no standing queue.
func (c *cohort) lasting(now seconds) seconds { return min(c.atLeast(now, c.lowerRank()), c.laterLow) }

// slower is the lower quartile from which another cohort counts as slower than this one.
func (c *cohort) slower() seconds {
	return max(overLowerQuartile*c.low(), overUpperQuartile*c.high())
}

// usual is about the mean latency, without the weight of a few very slow members.
func (c *cohort) usual() seconds {
	const mostOverLow = 4
	var sum seconds
	for _, latency := range c.latencies[:c.ended] {
		sum += seconds(latency)
	}
	return max(shortestLatency, min(sum/float64(max(1, c.ended)), mostOverLow*c.low()))
}
