package admission

import (
	"math"
	"math/bits"
)

// untested is the capacity assumed of a server that has never been seen to queue, as a multiple of the most it has
// been seen to do. It keeps the level of such a server under 0.3, where clients do not hold back.
const untested = 4

// kneeDrift is how long a capacity that is no longer confirmed takes to grow e times. If it were forgotten at once,
// clients that hold back because of it would surge, find it again, and hold back again.
const kneeDrift = 30.0

// curve is latency against concurrency, with four bands to each doubling. Chance alone now and then puts more
// requests on a small server than it has workers, so the curve shows its capacity long before the load reaches it.
type curve struct {
	bands [64]load
	knee  float64 // the concurrency from which latency rises, or 0 if that has not been seen
	seen  float64 // the most working concurrency that the bands show
}

func (c *curve) add(concurrency int, sample load) {
	shift := max(0, bits.Len(uint(concurrency))-3)
	c.bands[min(4*shift+concurrency>>shift, len(c.bands)-1)].add(sample)
}

// capacity is how many requests the server can work on at once, as far as the curve shows.
func (c *curve) capacity() float64 {
	if c.knee == 0 {
		return untested * max(1, c.seen)
	}
	return c.knee
}

// review fades old samples, by time and beyond the number that a band needs, and looks for the knee from the top.
func (c *curve) review(elapsed seconds, needed float64, base *baseline) {
	fade := math.Exp2(-elapsed / provenHalfLife)
	var above load
	knee, seen := 0.0, 1.0
	for i := len(c.bands) - 1; i > 0; i-- {
		band := &c.bands[i]
		if band.count*fade < 0.01 {
			*band = load{}
			continue
		}
		band.scale(min(fade, needed/band.count))
		if band.count >= max(4, 32*base.variation) {
			seen = max(seen, band.working(base.mean))
		}
		above.add(*band)
		if knee == 0 && above.count >= 8 && above.ratio(base.mean) > 1.15+significant*base.noise(above.count)+base.error() {
			knee = above.working(base.mean)
		}
	}
	c.seen = seen
	if knee == 0 && c.knee > 0 {
		knee = min(c.knee*math.Exp(min(elapsed/kneeDrift, 10)), max(c.knee, untested*seen))
	}
	if knee > 0 {
		c.knee = max(knee, 0.85*seen)
	}
}
