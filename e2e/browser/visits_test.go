package browser_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

func refusing(requests *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

const twentyCalls = `await Promise.allSettled(Array.from({ length: 20 }, (_, i) => governor.fetch("/api/items/" + i)));`

func TestAReloadDuringAPauseSendsOneProbe(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	tab := start(t, browser.Open(t, serve(t, refusing(&requests))), "")
	run(t, tab, twentyCalls)
	require.NoError(t, tab.Do(chromedp.Reload()))
	requests.Store(0)
	run(t, tab, `globalThis.governor = (await import("flyball")).createGovernor();`+twentyCalls)
	assert.EqualValues(t, 1, requests.Load())
}

func TestBackRestoresAPageThoughTheNextOneUsedFlyball(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	url := serve(t, refusing(&requests))
	tab := start(t, browser.Open(t, url), "")
	// Evaluating fails while the page changes.
	arrive := func(search string) {
		require.Eventually(t, func() bool {
			at, err := browser.Eval[string](tab, `document.readyState + location.search`)
			return err == nil && at == "complete"+search
		}, patience, 50*time.Millisecond)
	}
	run(t, tab, `globalThis.first = true; setTimeout(() => { location.search = "next"; });`)
	arrive("?next")
	run(t, start(t, tab, ""), twentyCalls+`setTimeout(() => history.back(), 100);`)
	arrive("")
	assert.True(t, browser.MustEval[bool](t, tab, `"first" in globalThis`))
}
