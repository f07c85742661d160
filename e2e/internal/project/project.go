// Package project sets up users' projects outside the checkout, and runs their tools.
package project

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

// Project is a directory, and what its commands add to the environment.
type Project struct {
	Dir string
	Env []string
	t   testing.TB
}

// At returns the project in dir. Its npm asks the registry only for what is not in the cache.
func At(t testing.TB, dir string) *Project {
	return &Project{t: t, Dir: dir, Env: []string{
		"NO_COLOR=1", "npm_config_prefer_offline=true", "npm_config_audit=false", "npm_config_fund=false",
		"npm_config_update_notifier=false",
	}}
}

// Checkout returns the repository itself.
func Checkout(t testing.TB) *Project { return At(t, browser.Root()) }

// New returns a temporary project that holds the contents of these directories.
func New(t testing.TB, templates ...string) *Project {
	t.Helper()
	p := At(t, t.TempDir())
	for _, template := range templates {
		require.NoError(t, os.CopyFS(p.Dir, os.DirFS(template)))
	}
	return p
}

// Path returns the path of a file in the project.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, name) }

// Write writes a file, and any directories above it.
func (p *Project) Write(name, content string) {
	p.t.Helper()
	require.NoError(p.t, os.MkdirAll(filepath.Dir(p.Path(name)), 0o755))
	require.NoError(p.t, os.WriteFile(p.Path(name), []byte(content), 0o644))
}

// Command prepares a command, which is killed if it outlives the test.
func (p *Project) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), name, args...)
	cmd.Dir = p.Dir
	cmd.Env = append(cmd.Environ(), p.Env...)
	return cmd
}

// Run runs a command and returns its standard output, trimmed. It ends the test if the command fails.
func (p *Project) Run(name string, args ...string) string {
	p.t.Helper()
	cmd := p.Command(name, args...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	require.NoError(p.t, err, "%s\n%s%s", cmd, output, &complaints)
	return strings.TrimSpace(string(output))
}

// Esbuild runs the checkout's esbuild in the project, to bundle as ES modules.
func (p *Project) Esbuild(args ...string) string {
	p.t.Helper()
	esbuild := Checkout(p.t).Path("node_modules/.bin/esbuild")
	return p.Run(esbuild, append([]string{"--bundle", "--format=esm", "--jsx=automatic"}, args...)...)
}

// Tarball runs `npm pack` in the checkout, which must have been built, and returns the path of the result.
func Tarball(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	// Building now could change js/dist under the other packages' tests.
	name := Checkout(t).Run("npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", dir)
	return filepath.Join(dir, name)
}

// Repository commits the checkout's files as they are, less those that git ignores, to the main branch of a new
// repository, and returns its file: URL.
func Repository(t testing.TB) string {
	t.Helper()
	p := New(t)
	p.Env = append(p.Env, "GIT_CONFIG_GLOBAL="+os.DevNull)
	p.Run("git", "init", "--quiet", "--initial-branch=main")
	p.Run("git", "--work-tree", browser.Root(), "add", "--all")
	p.Run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Snapshot")
	return "file://" + filepath.ToSlash(p.Dir)
}
