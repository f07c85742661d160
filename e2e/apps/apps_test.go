//go:build all

package apps

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
)

func TestMain(m *testing.M) { browser.Main(m) }

// install makes an app from its template, with the common files in lib, and returns its directory.
func install(t *testing.T, template, lib string) string {
	app := project.New(t, template)
	require.NoError(t, os.CopyFS(app.Path(lib), os.DirFS("lib")))
	// As a development dependency, it is one that SvelteKit bundles.
	app.Run("npm", "install", "--ignore-scripts", "--save-dev", project.Tarball(t))
	return app.Dir
}

// session is one use of an app, with an upstream and a port of its own.
type session struct {
	*project.Project
	api  *project.Site
	port string
}

func use(t *testing.T, dir string) session {
	// Nuxt takes port 0 to mean its default.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer free.Close()
	s := session{project.At(t, dir), upstream(t), fmt.Sprint(free.Addr().(*net.TCPAddr).Port)}
	s.Env = append(s.Env, "UPSTREAM="+s.api.URL, "HOST=127.0.0.1", "HOSTNAME=127.0.0.1", "PORT="+s.port,
		"NEXT_TELEMETRY_DISABLED=1", "NUXT_TELEMETRY_DISABLED=1")
	return s
}

func (s session) start(t *testing.T, args ...string) server {
	app := server{project.Start(t, s.Command("node", args...)), s.api}
	// A dev server may print its address while it still answers only with a loading screen.
	require.Eventually(t, func() bool { return strings.Contains(app.get(t, "/api/cities?q=ot", ""), "Ottawa") },
		time.Minute, 100*time.Millisecond)
	return app
}

// deploy moves a build's output to where it has no node_modules above it, and starts it.
func (s session) deploy(t *testing.T, output, script string) server {
	moved := t.TempDir() + "/app"
	require.NoError(t, os.Rename(s.Path(output), moved))
	s.Dir = moved
	return s.start(t, script)
}

func TestNext(t *testing.T) {
	const next = "node_modules/next/dist/bin/next"
	dir := install(t, "next", "lib")
	check := func(t *testing.T, app server) {
		app.check(t)
		t.Run("edge", func(t *testing.T) { app.searches(t, "/api/edge") })
		t.Run("cache", app.passesCacheOptions)
	}
	for _, bundler := range []string{"turbopack", "webpack"} {
		t.Run(bundler+" dev", func(t *testing.T) {
			require.NoError(t, os.RemoveAll(dir+"/.next"))
			check(t, use(t, dir).start(t, next, "dev", "--"+bundler, "--hostname", "127.0.0.1"))
		})
		t.Run(bundler+" build", func(t *testing.T) {
			require.NoError(t, os.RemoveAll(dir+"/.next"))
			s := use(t, dir)
			assert.NotContains(t, s.Run("node", next, "build", "--"+bundler), "arning")
			s.api.AssertRetriedOnce(t)
			require.NoError(t, os.Rename(s.Path(".next/static"), s.Path(".next/standalone/.next/static")))
			app := s.deploy(t, ".next/standalone", "server.js")
			assert.Contains(t, app.get(t, "/built", ""), found)
			check(t, app)
		})
	}
}

func (s server) passesCacheOptions(t *testing.T) {
	for init, second := range map[string]string{
		`{}`: "2", `{"cache": "no-store"}`: "2", `{"cache": "force-cache"}`: "1", `{"next": {"revalidate": 3600}}`: "1",
	} {
		path := "/api/cached?" + url.Values{"name": {fmt.Sprintf("%x", init)}, "init": {init}}.Encode()
		assert.Equal(t, []string{"1", second}, []string{s.get(t, path, ""), s.get(t, path, "")}, init)
	}
}

func TestNuxt(t *testing.T) {
	const nuxt = "node_modules/nuxt/bin/nuxt.mjs"
	dir := install(t, "nuxt", "shared")
	t.Run("dev", func(t *testing.T) { use(t, dir).start(t, nuxt, "dev").check(t) })
	t.Run("build", func(t *testing.T) {
		s := use(t, dir)
		s.Run("node", nuxt, "build")
		s.deploy(t, ".output", "server/index.mjs").check(t)
	})
}

func TestSvelteKit(t *testing.T) {
	const vite = "node_modules/vite/bin/vite.js"
	dir := install(t, "sveltekit", "src/lib")
	t.Run("dev", func(t *testing.T) {
		s := use(t, dir)
		s.start(t, vite, "dev", "--host", "127.0.0.1", "--port", s.port).check(t)
	})
	t.Run("build", func(t *testing.T) {
		s := use(t, dir)
		s.Run("node", vite, "build")
		s.Write("build/package.json", `{"type": "module"}`)
		s.deploy(t, "build", "index.js").check(t)
	})
}
