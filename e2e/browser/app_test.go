package browser_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

// patience only turns a hang into a failure.
const patience = time.Minute

// serve starts an app's server, with api under /api/, and returns its URL.
func serve(t *testing.T, api http.HandlerFunc) string {
	t.Helper()
	mux, err := browser.Site()
	require.NoError(t, err)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		api(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// start gives the page the globals `flyball` and `governor`, made with these options and ready.
func start(t *testing.T, tab *browser.Tab, options string) *browser.Tab {
	t.Helper()
	run(t, tab, `
		globalThis.flyball = await import("flyball");
		globalThis.governor = flyball.createGovernor(`+options+`);
		await indexedDB.databases(); // ordered writes wait for the governor's own look for an outbox
		// On a loaded machine the core may come after ready has given up on it.
		while (governor.snapshot().core !== "ready") await new Promise((resolve) => setTimeout(resolve, 20));`)
	return tab
}

// run runs statements, which may await.
func run(t *testing.T, tab *browser.Tab, statements string) {
	t.Helper()
	browser.MustEval[chromedp.Void](t, tab, "(async () => {"+statements+"})()")
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}
