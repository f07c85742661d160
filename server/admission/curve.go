package admission

import "math/bits"

// untested is the capacity assumed of a server that has never been seen to queue, as a multiple of the most it has
// been seen to do. It keeps the level of such a server under 0.3, where clients do not hold back.
const untested = 4

// curve is latency against concurrency, with four bands to each doubling. Chance alone now and then puts more
// requests on a small server than it has workers, so the curve shows its capacity long before the load reaches it.
type curve [64]load

func (c *curve) add(concurrency int, sample load) {
	shift := max(0, bits.Len(uint(concurrency))-3)
	c[min(4*shift+concurrency>>shift, len(c)-1)].add(sample)
}

// fade forgets old samples: by the given factor, and beyond the count that a band needs.
func (c *curve) fade(by, needed float64) {
	for i := range c {
		if band := &c[i]; band.count > 0.01 {
			band.scale(min(by, needed/band.count))
		} else {
			*band = load{}
		}
	}
}

// capacity is the concurrency at which latency begins to rise.
func (c *curve) capacity(base *baseline) float64 {
	var above load
	knee, seen := 0.0, 1.0
	for i := len(c) - 1; i > 0; i-- {
		band := c[i]
		if band.count == 0 {
			continue
		}
		if band.count >= max(4, 32*base.variation) {
			seen = max(seen, band.working(base.mean))
		}
		above.add(band)
		noise := significant*base.noise(above.count) + base.error()
		if knee == 0 && above.count >= 8 && above.ratio(base.mean) > 1.15+noise {
			knee = above.working(base.mean)
		}
	}
	if knee == 0 {
		return untested * seen
	}
	return max(knee, 0.85*seen, 1)
}
