//go:build all

package packaging

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/project"
)

func TestTools(t *testing.T) {
	t.Parallel()
	tarball := project.Tarball(t)
	dir := project.New(t, "tools", "page", "hooks").Dir
	project.At(t, dir).Run("npm", "install", tarball)

	t.Run("webpack", func(t *testing.T) {
		p := project.At(t, dir)
		assert.Equal(t, "webpack compiled successfully", p.Run("node", "webpack.js"))
		exercise(t, p.Path("dist"), `<script src="/main.js"></script>`)
	})
	t.Run("React 18", func(t *testing.T) { runHooks(t, project.At(t, dir).Esbuild("cases.jsx")) })
	t.Run("publint", func(t *testing.T) {
		assert.Contains(t, project.At(t, dir).Run("npx", "--no", "--", "publint", "run", tarball, "--strict"), "All good")
	})
	t.Run("attw", func(t *testing.T) {
		// The module's file is an asset, and has no types.
		report := project.At(t, dir).Run("npx", "--no", "--", "attw", tarball, "--profile=esm-only", "--exclude-entrypoints=flyball.wasm")
		assert.Contains(t, report, "flyball/react")
	})
}

func TestVite7(t *testing.T) {
	t.Parallel()
	app := project.New(t, "app", "vite7")
	app.Run("npm", "install", project.Tarball(t))
	buildAndDevelop(t, app)
}
