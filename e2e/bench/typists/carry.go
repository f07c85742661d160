package main

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/flyball/flyball/e2e/internal/crowd"
)

const (
	// A crowd's searches count from settle, when all of it is typing, until crowdLength.
	settle, crowdLength = 7 * time.Second, 18 * time.Second
	steps               = 4
	wanted              = 0.95
	// ceiling is the crowd that would fill the backend with one request for each search.
	ceiling = float64(workers * crowd.Period / service)

	// Trials run side by side while their requests a second, and a fixed cost for each, fit what two CPUs do with ease.
	cpuBudget, trialWeight = 1100, 50
)

var cpu = semaphore.NewWeighted(cpuBudget)

// point is the share of a crowd's searches that were answered in time.
type point struct{ typists, share float64 }

// carried finds the largest crowd of which the wanted share is answered in time. It bisects, on a scale of ratios,
// in a range around an estimate that it widens if need be, and interpolates between the crowds on either side.
func carried(ctx context.Context, s stack, cancels bool, progress func(point)) (float64, error) {
	guess := estimate(s, cancels)
	low, high := point{guess * 0.6, math.NaN()}, point{guess * 1.25, math.NaN()}
	for step := 0; step < steps || math.IsNaN(low.share+high.share); step++ {
		if step >= steps && math.IsNaN(low.share) {
			low.typists = high.typists / 2
		} else if step >= steps {
			high.typists = low.typists * 1.5
		}
		typists := int(math.Sqrt(low.typists * high.typists))
		weight := min(cpuBudget, trialWeight+int64(float64(typists)*requestsPerSearch(s)/crowd.Period.Seconds()))
		if err := cpu.Acquire(ctx, weight); err != nil {
			return 0, err
		}
		searches, err := trial{s, cancels, typists, crowdLength}.play(ctx)
		cpu.Release(weight)
		if err != nil {
			return 0, err
		}
		p := point{float64(typists), answered(searches)}
		if progress(p); p.share >= wanted || typists < 10 {
			low = p
		} else {
			high = p
		}
	}
	return low.typists + (high.typists-low.typists)*max(0, low.share-wanted)/(low.share-high.share), nil
}

// estimate is the crowd that fills the backend if every request sent is worked on, or the ceiling where some part
// can drop superseded ones.
func estimate(s stack, cancels bool) float64 {
	if cancels || s.admission {
		return ceiling
	}
	return ceiling / requestsPerSearch(s)
}

// requestsPerSearch is about how many requests a stack sends for one search on a busy server.
func requestsPerSearch(s stack) float64 {
	debounceMs := float64(s.debounceMs)
	if s.debounceMs == auto {
		debounceMs = 1.5 * float64(crowd.MeanGap.Milliseconds())
	}
	var searches, requests float64
	for _, script := range crowd.Scripts(500, crowdLength, *seed) {
		for _, keys := range script {
			searches++
			requests++
			for i := 1; i < len(keys); i++ {
				if keys[i]-keys[i-1] > debounceMs {
					requests++
				}
			}
		}
	}
	return requests / searches
}

func answered(searches []search) float64 {
	var counted, inTime float64
	for _, s := range searches {
		if settle <= s.lastKey && s.lastKey < crowdLength {
			counted++
			if s.tookMs <= float64(crowd.Patience.Milliseconds()) {
				inTime++
			}
		}
	}
	return inTime / counted
}
