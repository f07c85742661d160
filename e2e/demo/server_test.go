package demo

import (
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

func TestTheModuleIsCompressedAndCacheable(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	home, html := send(t, d, http.MethodGet, "/", "")
	assert.Contains(t, home.Header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.Equal(t, "no-cache", home.Header.Get("Cache-Control"))
	assert.Contains(t, html, "GeoNames")
	module := regexp.MustCompile(`/assets/[\w-]+\.wasm`).FindString(html)
	require.NotEmpty(t, module, "the page preloads the module")

	for accept, coding := range map[string]string{"gzip, deflate, BR": "br", "br;q=0, gzip;q=0.5": "gzip", "identity": ""} {
		response, body := send(t, d, http.MethodGet, module, "", "Accept-Encoding", accept)
		assert.Equal(t, coding, response.Header.Get("Content-Encoding"))
		assert.Equal(t, coding != "", len(body) < 1<<20)
		assert.Equal(t, "application/wasm", response.Header.Get("Content-Type"))
		assert.Contains(t, response.Header.Get("Cache-Control"), "immutable")
		again, _ := send(t, d, http.MethodGet, module, "", "Accept-Encoding", accept, "If-None-Match", response.Header.Get("ETag"))
		assert.Equal(t, http.StatusNotModified, again.StatusCode)
	}
}

func TestOtherOriginsMaySearchAndNothingElse(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	from := []string{"Origin", "http://app.test", "Sec-Fetch-Site", "cross-site"}
	note, _ := send(t, d, http.MethodGet, "/api/notes/3448439", "", from...)
	assert.Empty(t, note.Header.Get("Access-Control-Allow-Origin"))
	for path, method := range map[string]string{"/api/notes/3448439": http.MethodPut, "/api/lab": http.MethodPut, "/api/bookings": http.MethodPost} {
		response, _ := send(t, d, method, path, "{}", from...)
		assert.Equal(t, http.StatusForbidden, response.StatusCode, path)
	}

	defer overload(t, d)()
	var refusal *http.Response
	eventually(t, "a refusal", func() bool {
		refusal, _ = send(t, d, http.MethodGet, "/api/search?q=a", "", from...)
		return refusal.StatusCode == http.StatusTooManyRequests
	})
	assert.Equal(t, "*", refusal.Header.Get("Access-Control-Allow-Origin"))
	assert.Contains(t, refusal.Header.Get("Access-Control-Expose-Headers"), "Retry-After")
	assert.NotEmpty(t, refusal.Header.Get("Retry-After"))

	home, _ := send(t, d, http.MethodGet, "/", "", "Accept", "text/html")
	assert.Equal(t, http.StatusOK, home.StatusCode, "pages are never refused")
	assert.Contains(t, home.Header.Get("Server-Timing"), "level=")

	eventually(t, "a booking, which a full search pool must not sink", func() bool {
		response, _ := send(t, d, http.MethodPost, "/api/bookings", `{"account":"a","city":3448439,"nights":2}`, "Idempotency-Key", `"k"`)
		return response.StatusCode == http.StatusAccepted
	})
}

func TestShutdownFinishesWhatWasAdmitted(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	d, err := demoproc.Start(t.Context(), data)
	require.NoError(t, err)
	t.Cleanup(d.Kill)
	setLab(t, d, `{"delayMs":1000}`)
	events, err := http.Get(d.URL + "/api/events")
	require.NoError(t, err)
	defer events.Body.Close()

	save, err := http.NewRequest(http.MethodPut, d.URL+"/api/notes/3448439", strings.NewReader(`{"text":"last words","version":0}`))
	require.NoError(t, err)
	var saving sync.WaitGroup
	saving.Go(func() {
		if response, err := http.DefaultClient.Do(save); assert.NoError(t, err) {
			response.Body.Close()
			assert.Equal(t, http.StatusOK, response.StatusCode)
		}
	})
	eventually(t, "admission", func() bool { return metric(t, d, `bulkhead_admitted_total{name="store"`) > 0 })
	require.NoError(t, d.Stop())
	saving.Wait()

	d, err = demoproc.Start(t.Context(), data)
	require.NoError(t, err)
	t.Cleanup(d.Kill)
	assert.Equal(t, "last words", get[note](t, d, "/api/notes/3448439").Text)
}
