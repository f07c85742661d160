package browser_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/server/admission"
)

func TestAVisitorsFirstKeyGoesAtOnceIfThePageSaidThatThereIsRoom(t *testing.T) {
	t.Parallel()
	site, err := browser.Site()
	require.NoError(t, err)
	limiter, err := admission.New(admission.Config{CPU: func() time.Duration { return 0 }})
	require.NoError(t, err)
	t.Cleanup(func() { _ = limiter.Close() })
	timed := func(timing string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Server-Timing", timing)
			site.ServeHTTP(w, r)
		}
	}
	for name, c := range map[string]struct {
		server http.Handler
		sent   int
	}{
		"the middleware":      {limiter.Middleware(timed("db;dur=3")), 1},
		"another spelling":    {timed(`cache;desc=hit, Backpressure ; desc="level = 0.1"`), 1},
		"a full server":       {limiter.Middleware(timed(`backpressure;desc="level=0.95"`)), 0},
		"a server with none":  {site, 0},
		"a level that is bad": {timed(`backpressure;desc="level=low"`), 0},
	} {
		server := httptest.NewServer(c.server)
		t.Cleanup(server.Close)
		tab := start(t, browser.Open(t, server.URL), "")
		sent := browser.MustEval[int](t, tab, `governor.fetch("/search", { latest: "box" }), governor.snapshot().inFlight`)
		assert.Equal(t, c.sent, sent, name)
	}
}
