package docs

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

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
		"guide.js", "examples/bookings.ts",
		"--outdir=out", "--entry-names=[name]", "--minify")
	require.NoError(t, os.Link(app.Path("node_modules/flyball/js/dist/flyball.wasm"), app.Path("out/flyball.wasm")))
	return site(app.Path("out"))
}

// open returns a page whose global `recipe` is the named bundle, on a server that gives the recipes' calls to api.
func (s site) open(t *testing.T, name string, api http.HandlerFunc) *browser.Tab {
	tab := browser.Open(t, serve(t, s.handler(api)))
	load(t, tab, name)
	return tab
}

func (s site) handler(api http.HandlerFunc) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(s)))
	mux.HandleFunc("/{$}", browser.Blank)
	for _, path := range []string{"/api/", "/auth/", "/graphql"} {
		mux.Handle(path, api)
	}
	return mux
}

// serve runs a server until the test ends, and returns its URL.
func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// load makes the named bundle a page's global `recipe`, and waits for its governor's core.
func load(t *testing.T, tab *browser.Tab, name string) {
	run[bool](t, tab, `
		window.recipe = await import("/`+name+`.js");
		window.until = async (met) => {
			for (const deadline = performance.now() + 60_000; !met(); await new Promise((resolve) => setTimeout(resolve, 5)))
				if (performance.now() > deadline) throw new Error("never: " + met);
		};
		await recipe.governor?.ready;
		return true`)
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

// await waits until a line has been noted.
func (j *journal) await(t *testing.T, line string) {
	t.Helper()
	require.Eventually(t, func() bool { return slices.Contains(j.all(), line) }, time.Minute, 5*time.Millisecond, line)
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}
