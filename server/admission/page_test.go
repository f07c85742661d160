package admission_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

const acceptPage = "text/html,application/xhtml+xml,*/*;q=0.8"

func pageLevel(t *testing.T, handler http.Handler) float64 {
	t.Helper()
	timing := get(handler, "/", "Accept", acceptPage).Header().Get("Server-Timing")
	level, err := strconv.ParseFloat(strings.Trim(strings.TrimPrefix(timing, `backpressure;desc="level=`), `"`), 64)
	require.NoError(t, err, timing)
	return level
}

func TestOnlyAPageGetsTheLevelInServerTiming(t *testing.T) {
	const ours = `backpressure;desc="level=0.00"`
	handler := newLimiter(t, admission.Config{}).Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/timed" {
			w.Header().Set("Server-Timing", "db;dur=3")
		}
	}))
	timing := func(path, accept string) []string {
		return get(handler, path, "Accept", accept).Header()["Server-Timing"]
	}
	assert.Equal(t, []string{ours}, timing("/", acceptPage))
	assert.Equal(t, []string{ours}, timing("/healthz", acceptPage), "a page that is exempt")
	assert.Equal(t, []string{"db;dur=3", ours}, timing("/timed", acceptPage))
	assert.Empty(t, timing("/", "*/*"))
}

func TestAPageHasTheLevelOfTheFullestRoute(t *testing.T) {
	bulkheaded := func(t *testing.T) http.HandlerFunc {
		bulkhead, err := admission.NewBulkhead(admission.BulkheadConfig{Limit: 2, Logger: silent})
		require.NoError(t, err)
		return func(_ http.ResponseWriter, r *http.Request) {
			if permit, err := bulkhead.Acquire(r.Context()); err == nil {
				time.Sleep(25 * time.Millisecond)
				permit.Release()
			}
		}
	}
	pooled := func(*testing.T) http.HandlerFunc { return workers(2, 25*time.Millisecond) }
	for name, search := range map[string]func(*testing.T) http.HandlerFunc{"a pool": pooled, "a bulkhead": bulkheaded} {
		synctest.Test(t, func(t *testing.T) {
			mux := http.NewServeMux()
			mux.Handle("/search", search(t))
			mux.Handle("/", workers(1, 0))
			handler := newLimiter(t, admission.Config{}).Middleware(mux)
			assert.Less(t, pageLevel(t, handler), 0.1, name)
			offer(handler, 10*time.Second, &traffic{perSecond: 120, path: "/search"})
			assert.Greater(t, pageLevel(t, handler), 0.5, name)
			assert.Less(t, levelOf(handler, "/"), 0.1, "%s: the page's own route has room", name)
			time.Sleep(time.Minute)
			assert.Less(t, pageLevel(t, handler), 0.1, name)
		})
	}
}
