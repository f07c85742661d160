package packaging

import (
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
)

func TestTarball(t *testing.T) {
	t.Parallel()
	p := project.New(t, "page")
	p.Write("package.json", `{"private": true}`)
	p.Run("npm", "install", project.Tarball(t))

	t.Run("brings no other package", func(t *testing.T) {
		installed, err := filepath.Glob(p.Path("node_modules/[^.]*"))
		require.NoError(t, err)
		assert.Equal(t, []string{p.Path("node_modules/flyball")}, installed)
	})
	t.Run("carries licences and source maps", func(t *testing.T) {
		for file, content := range map[string]string{
			"LICENSE": "MIT", "js/dist/LICENSE.go.txt": "The Go Authors", "js/dist/index.js.map": "function createGovernor",
		} {
			text, err := os.ReadFile(p.Path("node_modules/flyball/" + file))
			require.NoError(t, err)
			assert.Contains(t, string(text), content)
		}
	})
	t.Run("its manual's links resolve", func(t *testing.T) { checkLinks(t, os.DirFS(p.Path("node_modules/flyball"))) })
	t.Run("Node", func(t *testing.T) {
		assert.Equal(t, "ready", project.At(t, p.Dir).Run("node", "--input-type=module", "--eval", `
			const governor = (await import("flyball")).createGovernor();
			await governor.ready;
			console.log(governor.snapshot().core);`))
	})
	t.Run("module script", func(t *testing.T) {
		exercise(t, p.Dir, `<script type="importmap">{"imports": {"flyball": "/node_modules/flyball/js/dist/index.js"}}</script>
			<script type="module" src="/default.js"></script>`)
	})
	t.Run("worker", func(t *testing.T) {
		exercise(t, p.Dir, `<script>result = new Promise((resolve, reject) => Object.assign(
			new Worker("/worker.js", { type: "module" }), { onmessage: (event) => resolve(event.data), onerror: reject }))</script>`)
	})
	t.Run("esbuild", func(t *testing.T) {
		project.At(t, p.Dir).Esbuild("esbuild.js", "--loader:.wasm=file", "--outdir=out")
		exercise(t, p.Path("out"), `<script type="module" src="/esbuild.js"></script>`)
	})
}

// checkLinks follows the relative links of the installed pages.
func checkLinks(t *testing.T, installed fs.FS) {
	manual, err := fs.Glob(installed, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, manual)
	for _, page := range append(manual, "README.md", "CHANGELOG.md") {
		text, err := fs.ReadFile(installed, page)
		require.NoError(t, err)
		for _, to := range project.RelativeLinks(t, string(text)) {
			if to.Path != "" {
				_, err := fs.Stat(installed, path.Join(path.Dir(page), to.Path))
				assert.NoError(t, err, "%s links to %s", page, to)
			}
		}
	}
}

// exercise opens a page, below the site's root, whose scripts come from dir and leave page/exercise.js's result.
func exercise(t *testing.T, dir, scripts string) {
	project.At(t, dir).Write("deep/route/index.html", `<!doctype html><link rel="icon" href="data:,">`+scripts)
	s := project.Serve(t, http.FileServer(http.Dir(dir)))
	tab := browser.Open(t, s.URL+"/deep/route/")
	assert.JSONEq(t, `{"cities": ["Oslo"], "stored": []}`, browser.MustEval[string](t, tab, `result.then(JSON.stringify)`))
	s.AssertRetriedOnce(t)
	assert.Empty(t, tab.Errors())
}
