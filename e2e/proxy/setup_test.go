// Package proxy tests bin/flyball-proxy as a process, and the shared quota on a real redis-server.
package proxy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/fleet"
)

const patience = time.Minute

func TestMain(m *testing.M) { browser.Main(m) }

func startService(t *testing.T, handler http.HandlerFunc) string {
	service := httptest.NewServer(handler)
	t.Cleanup(service.Close)
	return service.URL
}

func serveNothing(http.ResponseWriter, *http.Request) {}

func startProxy(t *testing.T, handler http.HandlerFunc, flags ...string) *fleet.Process {
	p, err := fleet.Proxy(t.Context(), startService(t, handler), flags...)
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	return p
}

// socketDir is shorter than t.TempDir, which can pass the bound on a socket's path.
func socketDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "flyball")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func startRedis(t *testing.T, dir string, flags ...string) *fleet.Process {
	p, err := fleet.Redis(t.Context(), dir, flags...)
	require.NoError(t, err, "make test installs redis-server")
	t.Cleanup(p.Kill)
	return p
}

func await(t *testing.T, p *fleet.Process, pattern string) string {
	t.Helper()
	match, err := p.Await(pattern)
	require.NoError(t, err)
	return match
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}
