package packaging

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
)

func TestHooks(t *testing.T) {
	t.Parallel()
	runHooks(t, project.Checkout(t).Esbuild("e2e/package/hooks/cases.jsx"))
}

// runHooks runs a bundle of hooks/cases.jsx. It holds React's development build, whose warnings fail the test.
func runHooks(t *testing.T, bundle string) {
	mux, err := browser.Site()
	require.NoError(t, err)
	mux.HandleFunc("/dist/cases.js", func(w http.ResponseWriter, _ *http.Request) { // beside flyball.wasm
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = io.WriteString(w, bundle)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	tab := browser.Open(t, server.URL)

	names := browser.MustEval[[]string](t, tab, `import("/dist/cases.js").then(({ cases }) => Object.keys(cases))`)
	require.NotEmpty(t, names)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			_, err := browser.Call[any](tab, `async (name) => (await import("/dist/cases.js")).run(name)`, name)
			assert.NoError(t, err)
		})
	}
	t.Run("a real input method", func(t *testing.T) {
		browser.MustEval[bool](t, tab, `import("/dist/cases.js").then(async ({ focusBox }) => !!(window.asked = await focusBox()))`)
		for _, word := range [][]string{{"o", "os", "oslo"}, {"と", "とうky", "東京"}} {
			require.NoError(t, tab.Compose(word...))
			require.NoError(t, tab.Commit(word[2]))
		}
		assert.Equal(t, []string{"o", "os", "oslo", "oslo東京"}, browser.MustEval[[]string](t, tab, "asked"))
	})
	assert.Empty(t, tab.Errors())
}
