package packaging

import (
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
)

func TestViteAppFromTarballWithoutGo(t *testing.T) {
	t.Parallel()
	tarball := project.Tarball(t)
	app := project.New(t, "app", "vite8")
	app.Env = append(app.Env, pathWithoutGo(t))
	app.Run("npm", "install", tarball)
	buildAndDevelop(t, app)
}

func TestViteAppFromGit(t *testing.T) {
	t.Parallel()
	app := project.New(t, "app", "vite8")
	app.Run("npm", "install", "git+"+project.Repository(t))
	buildAndSearch(t, app)
}

func TestBuildSaysThatGoIsMissing(t *testing.T) {
	t.Parallel()
	clone := project.New(t)
	clone.Run("git", "clone", "--quiet", project.Repository(t), ".")
	clone.Env = append(clone.Env, pathWithoutGo(t))
	output, err := clone.Command("npm", "run", "prepare").CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, `needs Go 1\.\d+ or later.*not on PATH`, string(output))
	assert.Contains(t, string(output), "npm pack")
	assert.NotContains(t, string(output), "    at ", "a message, not a stack trace")
}

// pathWithoutGo returns a setting of PATH that holds only what npm needs.
func pathWithoutGo(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"node", "npm", "sh"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	return "PATH=" + dir
}

func buildAndDevelop(t *testing.T, app *project.Project) {
	t.Run("build", func(t *testing.T) { buildAndSearch(t, project.At(t, app.Dir)) })
	t.Run("dev", func(t *testing.T) {
		vite := project.At(t, app.Dir).Command("node", "node_modules/vite/bin/vite.js", "--host", "127.0.0.1", "--port", "0")
		search(t, httputil.NewSingleHostReverseProxy(project.Start(t, vite)))
	})
}

func buildAndSearch(t *testing.T, app *project.Project) {
	app.Run("npm", "run", "build")
	search(t, http.FileServer(http.Dir(app.Path("dist"))))
}

// search types in the app, whose search is refused once, and expects the right result.
func search(t *testing.T, files http.Handler) {
	s := project.Serve(t, files)
	tab := browser.Open(t, s.URL)
	require.NoError(t, tab.Do(chromedp.WaitReady(chromedp.CSS(`main:not([data-core="loading"])`))))
	require.Empty(t, tab.Errors())
	require.NoError(t, tab.Do(
		chromedp.SendKeys(chromedp.CSS("input"), "oslo"),
		chromedp.WaitReady(chromedp.CSS(`output[aria-busy="false"]:not(:empty)`))))

	assert.Equal(t, "Oslo", browser.MustEval[string](t, tab, `document.querySelector("output").textContent`))
	s.AssertRetriedOnce(t)
	assert.Equal(t, "ready", browser.MustEval[string](t, tab, `workerCore`))
	assert.True(t, browser.MustEval[bool](t, tab, `!!document.querySelector("flyball-devtools").shadowRoot`))
	assert.Empty(t, tab.Errors())
}
