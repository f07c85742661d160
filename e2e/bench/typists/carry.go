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
	// The search moves by stride, and ends when the crowds on either side are within precision.
	stride, precision = 1.17, 1.09
	wanted            = 0.95
	// ceiling is the crowd that would fill the backend with one request for each search.
	ceiling = float64(workers * crowd.Period / service)

	// Trials run side by side while their requests a second, and a fixed cost for each, fit what two CPUs do with ease.
	cpuBudget, trialWeight = 650, 30
)

var cpu = semaphore.NewWeighted(cpuBudget)

// point is the share of a crowd's searches that were answered in time.
type point struct{ typists, share float64 }

// carried finds the largest crowd of which the wanted share is answered in time. It steps from an estimate until it
// has a crowd on either side, bisects, and interpolates.
func carried(ctx context.Context, s stack, on setting, progress func(point)) (float64, error) {
	var low, high point
	for next := estimate(s, on.cancels); low.typists == 0 || high.typists == 0 || high.typists > precision*low.typists+1; {
		typists := math.Round(next)
		weight := trialWeight + typists*requestsPerSearch(s)/crowd.Period.Seconds()
		if s.debounceMs == auto {
			weight += typists / 3 // Starting and compiling a core for each.
		}
		if on.newVisitors {
			weight *= 2
		}
		held := min(int64(weight), cpuBudget)
		if err := cpu.Acquire(ctx, held); err != nil {
			return 0, err
		}
		searches, err := trial{s, on, int(typists), crowdLength}.play(ctx)
		cpu.Release(held)
		if err != nil {
			return 0, err
		}
		p := point{typists, answered(searches)}
		if progress(p); p.share >= wanted || typists < 10 {
			low = p
		} else {
			high = p
		}
		switch {
		case high.typists == 0:
			next = typists * stride
		case low.typists == 0:
			next = typists * min(1/stride, max(0.5, p.share))
		default:
			next = math.Sqrt(low.typists * high.typists)
		}
	}
	return low.typists + (high.typists-low.typists)*max(0, low.share-wanted)/(low.share-high.share), nil
}

// estimate is where the search begins. Only a queue that drops superseded requests can pass the crowd whose every
// request the backend could work on, and only admission's is sure to be long enough.
func estimate(s stack, cancels bool) float64 {
	everyRequest := ceiling / requestsPerSearch(s)
	switch {
	case s.admission:
		return 0.82 * ceiling
	case cancels:
		return min(1.8*everyRequest, 0.82*ceiling)
	}
	return min(everyRequest, 0.82*ceiling)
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
