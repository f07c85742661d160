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
)

var seed = flag.Uint64("seed", 1, "of the typing and the service times; every test must pass with any")

const settle, length = 15 * time.Second, 45 * time.Second

func regulars(typists int) []crowd.Script { return crowd.Scripts(typists, length, *seed) }

// newVisitors makes each search of a crowd a visit of its own.
func newVisitors(typists int) (visits []crowd.Script) {
	for _, keys := range slices.Concat(regulars(typists)...) {
		visits = append(visits, crowd.Script{keys})
	}
	return visits
}

// closeLoop plays a crowd against a backend of 80 requests a second that cannot cancel. It returns the sorted
// times to a result and the level at each second, both without the first 15 s.
func closeLoop(t *testing.T, scripts []crowd.Script) (took, levels []float64) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		limiter, err := admission.New(admission.Config{Logger: slog.New(slog.DiscardHandler), CPU: func() time.Duration { return 0 }})
		require.NoError(t, err)
		defer limiter.Close()
		server := limiter.Middleware(crowd.NewBackend(t.Context(), 2, 25*time.Millisecond, false, *seed))
		searches := make([][]search, len(scripts))
		var group sync.WaitGroup
		for i, script := range scripts {
			group.Go(func() { searches[i] = play(script, server, uint64(i)) })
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
	for _, scripts := range [][]crowd.Script{regulars(5), newVisitors(5)} {
		took, levels := closeLoop(t, scripts)
		assert.Less(t, took[len(took)/2], 35.0)
		assert.Less(t, slices.Max(levels), 0.3)
	}
}

func TestLoopCarriesACrowdWithoutRinging(t *testing.T) {
	for _, typists := range []int{100, 310} { // One request for each search would carry 400.
		took, levels := closeLoop(t, regulars(typists))
		assert.Less(t, took[len(took)*95/100], 1000.0, "%d typists", typists)
		assert.Less(t, slices.Max(levels)-slices.Min(levels), 0.4, "%d typists", typists)
	}
}

func TestLoopCarriesACrowdOfNewVisitors(t *testing.T) {
	took, _ := closeLoop(t, newVisitors(310))
	assert.Less(t, took[len(took)*95/100], 1000.0)
}
