package proxy

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/browser"
)

func TestAPageOnAnotherOriginReadsTheLevelAndTheRefusal(t *testing.T) {
	t.Parallel()
	site := startService(t, browser.Blank)
	p := startProxy(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Access-Control-Allow-Origin", "*") },
		"--cors", site, "--quota", "1/day")
	seen := browser.MustCall[[]any](t, browser.Open(t, site), `async (url) => {
		const put = () => fetch(url, { method: "PUT", credentials: "include", headers: { "Idempotency-Key": "a" } });
		const [served, refused] = [await put(), await put()];
		return [served.status, served.headers.has("Backpressure"), refused.status, refused.headers.has("Retry-After-Ms")];
	}`, p.URL)
	assert.Equal(t, []any{200.0, true, 429.0, true}, seen)
}
