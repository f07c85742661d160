package governor

const (
	// Refusals are counted over samples of noiseSample successes. A sample with at least noisyFrom separate ones
	// is noisy, and a noisy sample at under noiseSlowdown of an earlier one's rate shows that slowing does not help.
	noiseSample   = 12
	noisyFrom     = 2
	noiseSlowdown = 0.5
	// Even when a third of requests fail at random, toleratedStreak in a row are rare: one run in two thousand.
	toleratedStreak = 6
	// quietSamples in a row with no refusal end the tolerance.
	quietSamples = 8
)

// noise tells a server that fails at random from one with a limit. Slowing down cures only the second, and
// without this check the first would be slowed to a crawl.
type noise struct {
	tolerant         bool
	from             Millis // 0 until the first refusal
	passes, refusals int
	quiet            int
	bestRate         float64
}

// excuses counts a refusal, and reports whether nothing should be learned from it.
func (n *noise) excuses(f *flight, streak int, stated bool, now Millis) bool {
	if n.from == 0 {
		n.from = now
	}
	if streak == 1 && !f.widens && !f.stamp.sooner && !f.stamp.extra {
		n.refusals++
	}
	if n.tolerant && (stated || streak > toleratedStreak) {
		*n = noise{}
	}
	return n.tolerant
}

// passed counts a success, and reports whether what has been learned should now be dropped as noise.
func (n *noise) passed(f *flight, now Millis) (drop bool) {
	if n.from == 0 || f.sentAt <= n.from && n.bestRate == 0 {
		return false
	}
	if n.passes++; n.passes < noiseSample {
		return false
	}
	if rate := noiseSample / max(now-n.from, 1); n.refusals >= noisyFrom {
		drop = !n.tolerant && rate < n.bestRate*noiseSlowdown
		n.tolerant, n.bestRate = n.tolerant || drop, max(n.bestRate, rate)
	}
	if n.quiet++; n.refusals > 0 {
		n.quiet = 0
	}
	n.from, n.passes, n.refusals = now, 0, 0
	if n.quiet >= quietSamples {
		*n = noise{}
	}
	return drop
}
