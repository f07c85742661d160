package docs

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
)

// site is a directory of bundled recipes.
type site string

func bundle(t *testing.T, app *project.Project) site {
	app.Run("node", "compile.js")
	app.Esbuild("index=flyball", "recipes.jsx", "components.js", "legacy.js", "telemetry.js", "examples/service-worker.js",
		"examples/with-axios.ts", "examples/with-token.ts", "examples/sign-out.ts", "examples/batching.ts", "examples/polling.ts",
		"--outdir=out", "--entry-names=[name]", "--minify")
	require.NoError(t, os.Link(app.Path("node_modules/flyball/js/dist/flyball.wasm"), app.Path("out/flyball.wasm")))
	return site(app.Path("out"))
}

// open returns a page whose global `recipe` is the named bundle, on a server that gives the recipes' calls to api.
func (s site) open(t *testing.T, name string, api http.HandlerFunc) *browser.Tab {
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(s)))
	mux.HandleFunc("/{$}", browser.Blank)
	for _, path := range []string{"/api/", "/auth/", "/graphql"} {
		mux.Handle(path, api)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	tab := browser.Open(t, server.URL)
	run[bool](t, tab, `
		window.recipe = await import("/`+name+`.js");
		window.until = async (met) => {
			for (const deadline = performance.now() + 60_000; !met(); await new Promise((resolve) => setTimeout(resolve, 5)))
				if (performance.now() > deadline) throw new Error("never: " + met);
		};
		await recipe.governor?.ready;
		return true`)
	return tab
}

// run returns what the body of an async function does.
func run[T any](t *testing.T, tab *browser.Tab, body string) T {
	t.Helper()
	return browser.MustEval[T](t, tab, "(async () => {"+body+"})()")
}

// journal is what a mock has seen.
type journal struct {
	mu    sync.Mutex
	lines []string
}

// add notes a line, and returns how often it has now been noted.
func (j *journal) add(line string) (times int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
	for _, seen := range j.lines {
		if seen == line {
			times++
		}
	}
	return times
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}
