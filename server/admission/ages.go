package admission

import (
	"math"
	"time"
)

const (
	// Bands are a quarter of a doubling wide, from 1 µs to over a minute, so a percentile is within 10%.
	bandsPerDoubling = 4
	ageBands         = 27 * bandsPerDoubling
	// agePeriod is how often the older half of the record is forgotten.
	agePeriod = 2.5
)

// ages is a histogram of how long requests waited, over the last one or two periods.
type ages struct {
	now, before [ageBands]uint32 // band 0 is no wait
	turnedAt    seconds
}

func (a *ages) add(wait seconds) {
	band := 0
	if wait > 1e-6 {
		band = min(int(bandsPerDoubling*math.Log2(wait*1e6)+0.5), ageBands-1)
	}
	a.now[band]++
}

func (a *ages) review(now seconds) {
	switch elapsed := now - a.turnedAt; {
	case elapsed > 2*agePeriod:
		*a = ages{turnedAt: now}
	case elapsed > agePeriod:
		*a = ages{before: a.now, turnedAt: now}
	}
}

func (a *ages) percentiles() Percentiles {
	return Percentiles{P50: a.at(0.5), P90: a.at(0.9), P99: a.at(0.99)}
}

func (a *ages) at(share float64) time.Duration {
	var total float64
	for band := range ageBands {
		total += float64(a.now[band] + a.before[band])
	}
	band, below := 0, float64(a.now[0]+a.before[0])
	for below < share*total {
		band++
		below += float64(a.now[band] + a.before[band])
	}
	if band == 0 {
		return 0
	}
	return duration(1e-6 * math.Exp2(float64(band)/bandsPerDoubling))
}
