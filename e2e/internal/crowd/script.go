// Package crowd describes a crowd of people who search as they type, and the backend that they search.
package crowd

import (
	"math/rand/v2"
	"time"

	"github.com/flyball/flyball/e2e/internal/loadsim"
)

const (
	// MeanGap is the time between keys, over the whole crowd.
	MeanGap = 240 * time.Millisecond
	// Period is the mean time from the start of one typist's search to the start of the next.
	Period = 5 * time.Second
	// Patience is how soon after the last key a result must come.
	Patience = time.Second

	fewestKeys, mostKeys = 4, 12
)

// Script is one typist's searches, each the moments of its keys in milliseconds.
type Script [][]float64

// Scripts returns a crowd's typing for the given time. Typists differ in speed (σ 0.25), and each one's gaps vary
// (σ 0.3). A larger crowd with the same seed includes the smaller.
func Scripts(typists int, length time.Duration, seed uint64) []Script {
	speed, variation := loadsim.Lognormal(0.25), loadsim.Lognormal(0.3)
	gap, patience := float64(MeanGap.Milliseconds()), float64(Patience.Milliseconds())
	meanPause := float64(Period.Milliseconds()) - gap*((fewestKeys+mostKeys)/2-1)
	scripts := make([]Script, typists)
	for i := range scripts {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		own := gap * speed(random)
		for at := random.Float64() * float64(Period.Milliseconds()); at < float64(length.Milliseconds()); {
			keys := []float64{at}
			for range fewestKeys - 1 + random.IntN(mostKeys-fewestKeys+1) {
				at += own * variation(random)
				keys = append(keys, at)
			}
			scripts[i] = append(scripts[i], keys)
			at += patience + 2*(meanPause-patience)*random.Float64()
		}
	}
	return scripts
}
