package docs

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func checkPolling(t *testing.T, s site) {
	var seen journal
	var accepted atomic.Int64
	tab := s.open(t, "polling", func(w http.ResponseWriter, r *http.Request) {
		switch n := seen.add(r.Method + " " + r.URL.Path); r.URL.Path {
		case "/api/reports":
			accepted.Store(time.Now().UnixMilli())
			w.Header().Set("Location", "jobs/1")
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusAccepted)
		case "/api/jobs/1":
			assert.Greater(t, time.Now().UnixMilli()-accepted.Load(), int64(990))
			w.Header().Set("Location", "/api/reports/1")
			if n == 1 {
				w.Header().Del("Location")
			}
			w.WriteHeader([]int{http.StatusAccepted, http.StatusServiceUnavailable, http.StatusSeeOther}[n-1])
		case "/api/reports/1":
			_, _ = io.WriteString(w, "the report")
		case "/api/endless":
			w.Header().Set("Location", r.URL.Path)
			fallthrough
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	})
	assert.Equal(t, "the report", run[string](t, tab, `return (await recipe.submit("/api/reports", "x")).text()`))
	assert.Equal(t, []string{"POST /api/reports", "GET /api/jobs/1", "GET /api/jobs/1", "GET /api/jobs/1", "GET /api/reports/1"}, seen.all())
	assert.Contains(t, run[string](t, tab, `return recipe.submit("/api/nowhere", "x").catch(String)`), "no Location")
	assert.Contains(t, run[string](t, tab, `return recipe.submit("/api/endless", "x", AbortSignal.timeout(400)).catch(String)`), "TimeoutError")
}
