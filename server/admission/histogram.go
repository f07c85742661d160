package admission

import (
	"math"
	"time"
)

const (
	// Bands are a quarter of a doubling wide, from 1 µs to over a minute, so a percentile is within 10%.
	bandsPerDoubling = 4
	bands            = 27 * bandsPerDoubling
	// histogramPeriod is how often the older half of the record is forgotten.
	histogramPeriod = 2.5
)

// histogram is how long requests waited, over the last one or two periods.
type histogram struct {
	now, before [bands]uint32 // band 0 is no wait
	turnedAt    seconds
}

func (h *histogram) add(wait seconds) {
	band := 0
	if wait > 1e-6 {
		band = min(int(bandsPerDoubling*math.Log2(wait*1e6)+0.5), bands-1)
	}
	h.now[band]++
}

func (h *histogram) review(now seconds) {
	switch elapsed := now - h.turnedAt; {
	case elapsed > 2*histogramPeriod:
		*h = histogram{turnedAt: now}
	case elapsed > histogramPeriod:
		*h = histogram{before: h.now, turnedAt: now}
	}
}

func (h *histogram) percentiles() Percentiles {
	return Percentiles{P50: h.at(0.5), P90: h.at(0.9), P99: h.at(0.99)}
}

func (h *histogram) at(share float64) time.Duration {
	var total float64
	for band := range bands {
		total += float64(h.now[band] + h.before[band])
	}
	band, below := 0, float64(h.now[0]+h.before[0])
	for below < share*total {
		band++
		below += float64(h.now[band] + h.before[band])
	}
	if band == 0 {
		return 0
	}
	return duration(1e-6 * math.Exp2(float64(band)/bandsPerDoubling))
}
