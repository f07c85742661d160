package crowd_test

import (
	"flag"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/crowd"
	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/wasm/governor"
)

var seed = flag.Uint64("seed", 1, "of the typing and the service times; every test must pass with any")

// closeLoop plays a crowd against a backend of 80 requests a second that cannot cancel. It returns the sorted
// times to a result and the level at each second, both without the first 15 s.
func closeLoop(t *testing.T, typists int) (took, levels []float64) {
	t.Helper()
	const settle, length = 15 * time.Second, 45 * time.Second
	synctest.Test(t, func(t *testing.T) {
		limiter, err := admission.New(admission.Config{Logger: slog.New(slog.DiscardHandler), CPU: func() time.Duration { return 0 }})
		require.NoError(t, err)
		defer limiter.Close()
		server := limiter.Middleware(crowd.NewBackend(t.Context(), 2, 25*time.Millisecond, false, *seed))
		searches := make([][]search, typists)
		var group sync.WaitGroup
		for i, script := range crowd.Scripts(typists, length, *seed) {
			group.Go(func() { searches[i] = play(script, server, governor.Default, uint64(i)) })
		}
		time.Sleep(settle)
		for range (length - settle) / time.Second {
			levels = append(levels, limiter.Stats().Level)
			time.Sleep(time.Second)
		}
		group.Wait()
		for _, s := range slices.Concat(searches...) {
			if s.at > float64(settle.Milliseconds()) {
				took = append(took, s.took)
			}
		}
	})
	slices.Sort(took)
	return took, levels
}

func TestFewTypistsGetEachKeyAtOnce(t *testing.T) {
	took, levels := closeLoop(t, 5)
	assert.Less(t, took[len(took)/2], 35.0)
	assert.Less(t, slices.Max(levels), 0.3)
}

func TestLoopCarriesACrowdWithoutRinging(t *testing.T) {
	for _, typists := range []int{100, 310} { // One request for each search would carry 400.
		took, levels := closeLoop(t, typists)
		assert.Less(t, took[len(took)*95/100], 1000.0, "%d typists", typists)
		assert.Less(t, slices.Max(levels)-slices.Min(levels), 0.4, "%d typists", typists)
	}
}
