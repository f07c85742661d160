package browser_test

import (
	"io"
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
	tookMs := browser.MustEval[float64](t, tab, `import("flyball").then(async ({ createGovernor }) => {
		const began = performance.now(), governor = createGovernor();`+twentyCalls+`
		return performance.now() - began;
	})`)
	// On a loaded machine the answer may be slow, and a probe that has had none for this long is followed by another.
	const stalledMs = 900
	assert.Positive(t, requests.Load())
	assert.LessOrEqual(t, requests.Load(), 1+int32(tookMs/stalledMs))
}

func TestBackRestoresAPageThoughTheNextOneUsedFlyball(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	url := serve(t, refusing(&requests))
	tab := start(t, browser.Open(t, url), "")
	awayAndBack(t, tab, twentyCalls)
}

// awayAndBack goes to another page that has a governor, runs statements there, and comes back to this one as it was.
func awayAndBack(t *testing.T, tab *browser.Tab, statements string) {
	t.Helper()
	// Evaluating fails while the page changes.
	arrive := func(search string) {
		require.Eventually(t, func() bool {
			at, err := browser.Eval[string](tab, `document.readyState + location.search`)
			return err == nil && at == "complete"+search
		}, patience, 50*time.Millisecond)
	}
	run(t, tab, `globalThis.first = true; setTimeout(() => { location.search = "next"; });`)
	arrive("?next")
	run(t, start(t, tab, ""), statements+`;setTimeout(() => history.back(), 100);`)
	arrive("")
	require.True(t, browser.MustEval[bool](t, tab, `"first" in globalThis`))
}

func TestBackDoesNotUndoTheNextPagesWrite(t *testing.T) {
	t.Parallel()
	var saved atomic.Value
	var working atomic.Bool
	var failures atomic.Int32
	tab := start(t, browser.Open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) == "new" || working.Load() {
			saved.Store(string(body))
			return
		}
		failures.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	})), `{ confirmLeave: false, retry: { baseDelayMs: 600_000, maxWaitMs: 0 } }`)
	run(t, tab, `await new Promise((answered) => {
		governor.trace((event) => event === "answered" && answered());
		globalThis.old = governor.fetch("/api/note", { method: "PUT", body: "old" });
	})`)
	awayAndBack(t, tab, `await governor.fetch("/api/note", { method: "PUT", body: "new" })`)
	require.Eventually(t, func() bool { return failures.Load() == 2 }, patience, 10*time.Millisecond, "it went once more as the page was left")
	working.Store(true)
	assert.Equal(t, 502, browser.MustEval[int](t, tab, `old.then(({ status }) => status)`))
	assert.Equal(t, "new", saved.Load())
}

func TestBackRestoresAPageThoughTheNextOneUsedTheOutbox(t *testing.T) {
	t.Parallel()
	const outbox = `{ outbox: { owner: () => "" } }`
	tab := start(t, browser.Open(t, serve(t, func(http.ResponseWriter, *http.Request) {})), outbox)
	const write = `await governor.fetch("/api/orders", { method: "POST", durable: true }); await (await governor.outbox()).list()`
	run(t, tab, write)
	awayAndBack(t, tab, `globalThis.governor = flyball.createGovernor(`+outbox+`);`+write)
	run(t, tab, write)
}
