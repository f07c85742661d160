package docs

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func checkServiceWorker(t *testing.T, s site) {
	var seen journal
	tab := s.open(t, "legacy", func(w http.ResponseWriter, r *http.Request) {
		switch n := seen.add(r.URL.Path); {
		case strings.Contains(r.URL.Path, "broken"):
			w.WriteHeader(http.StatusServiceUnavailable)
		case n == 1 && !strings.Contains(r.URL.Path, "healthy"):
			w.Header().Set("Retry-After", "1") // which also holds a call until the worker has its core
			w.WriteHeader(http.StatusTooManyRequests)
		case strings.HasSuffix(r.URL.Path, ".svg"):
			w.Header().Set("Content-Type", "image/svg+xml")
			_, _ = io.WriteString(w, `<svg xmlns="http://www.w3.org/2000/svg"/>`)
		case r.Method == http.MethodPost:
			_, _ = io.WriteString(w, cmp.Or(r.PostFormValue("answer"), "no body"))
		default:
			_, _ = io.WriteString(w, "ok")
		}
	})
	fetchAll := func(kind string) []string {
		return run[[]string](t, tab, `return Promise.all(Object.entries(recipe.ways).map(([way, load]) => load("/api/`+kind+`/" + way)))`)
	}
	allOK := slices.Repeat([]string{"ok"}, 4)

	assert.NotContains(t, fetchAll("bare"), "ok", "without the worker")
	run[any](t, tab, `await recipe.control(); return 0`)
	assert.Equal(t, allOK, fetchAll("healthy"))
	assert.Len(t, seen.all(), 8)
	assert.Equal(t, allOK, fetchAll("refused"))
	assert.Len(t, seen.all(), 16)
	assert.Equal(t, "error", run[string](t, tab, `return recipe.ways.jquery("/api/broken")`))
	assert.Len(t, seen.all(), 17, "a POST that may have been applied is not repeated")
	assert.True(t, run[bool](t, tab, `return recipe.upload("/api/healthy/file")`), "an upload keeps its progress")
}
