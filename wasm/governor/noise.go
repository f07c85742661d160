package governor

const (
	// A sample is at least noiseSample successes and noiseRefusals separate refusals. One at under noiseSlowdown of
	// an earlier one's rate shows that slowing down does not help.
	noiseSample   = 12
	noiseRefusals = 3
	noiseSlowdown = 0.7
	// Even when a third of requests fail at random, toleratedStreak in a row are rare: one run in two thousand.
	toleratedStreak = 6
	// A sample that is not complete after quietAfter successes means that the refusals have all but stopped.
	quietAfter = 200
)

// noise tells a server that fails at random from one with a limit. Slowing down cures only the second, and
// without this check the first would be slowed to a crawl.
type noise struct {
	tolerant         bool
	from             Millis // 0 until the first refusal
	passes, refusals int
	// tolerated counts successes while tolerant.
	tolerated int
	// doubt grows each time that tolerance is soon shown to be a mistake, and makes the test stricter.
	doubt    float64
	bestRate float64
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
		*n = noise{doubt: n.doubt + boolTo(n.tolerated < noiseSample), bestRate: n.bestRate * boolTo(n.tolerated >= noiseSample)}
	}
	return n.tolerant
}

// passed counts a success, and reports whether what has been learned should now be dropped as noise.
func (n *noise) passed(f *flight, now Millis) (drop bool) {
	if n.from == 0 || f.sentAt <= n.from && n.bestRate == 0 {
		return false
	}
	if n.tolerant {
		n.tolerated++
	}
	if n.passes++; n.passes >= quietAfter {
		*n = noise{doubt: n.doubt}
	}
	if n.passes < noiseSample || n.refusals < noiseRefusals {
		return false
	}
	rate := float64(n.passes) / max(now-n.from, 1)
	drop = !n.tolerant && rate*(1+n.doubt) < n.bestRate*noiseSlowdown
	n.tolerant, n.bestRate = n.tolerant || drop, max(n.bestRate, rate)
	n.from, n.passes, n.refusals = now, 0, 0
	return drop
}
