package docs

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
)

// outcome is what app/recipes.jsx reports.
type outcome struct {
	Shown string
	Waits []string
}

// runRecipes uses each library's recipe in Chromium.
func runRecipes(t *testing.T, app *project.Project) {
	app.Esbuild("recipes.jsx", "--outdir=out", "--minify")
	require.NoError(t, os.Link(app.Path("node_modules/flyball/js/dist/flyball.wasm"), app.Path("out/flyball.wasm")))

	var requests, firstStatus atomic.Int32
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(app.Path("out"))))
	mux.HandleFunc("/{$}", browser.Blank)
	mux.HandleFunc("/api/cities", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if requests.Add(1) == 1 {
			w.WriteHeader(int(firstStatus.Load()))
		}
		_ = json.NewEncoder(w).Encode(r.FormValue("q"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	for _, library := range []string{"query", "swr", "ky", "axios"} {
		t.Run(library, func(t *testing.T) {
			tab := browser.Open(t, server.URL)
			search := func(status int32, texts ...string) outcome {
				requests.Store(0)
				firstStatus.Store(status)
				return browser.MustCall[outcome](t, tab, `async (...args) => (await import("/recipes.js")).search(...args)`, library, texts)
			}
			oneCall := []string{"debounce"} // which also shows that `latest` reached the governor

			assert.Equal(t, outcome{`"a&b"`, oneCall}, search(http.StatusTooManyRequests, "a&b"), "the governor retries")
			assert.EqualValues(t, 2, requests.Load())

			assert.Equal(t, outcome{"failed", oneCall}, search(http.StatusInternalServerError, "c"), "the library does not")
			assert.EqualValues(t, 1, requests.Load())

			assert.Equal(t, `"os"`, search(http.StatusOK, "os", "osl", "os").Shown, "a letter is typed and deleted")
		})
	}
}
