package packaging

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/internal/project"
)

const module = "github.com/flyball/flyball"

func TestGoModuleFromGitShedsLoad(t *testing.T) {
	t.Parallel()
	p := project.New(t, "testdata/service")
	downloads := "file://" + filepath.ToSlash(p.Run("go", "env", "GOMODCACHE")) + "/cache/download"
	p.Env = append(p.Env,
		// Flyball comes from a local repository, and its dependencies from the user's cache, which is left as it was.
		"GOPRIVATE="+module, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url."+project.Repository(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GOPROXY="+downloads+","+p.Run("go", "env", "GOPROXY"), "GOSUMDB=off",
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -buildvcs=false", "GOWORK=off")
	p.Run("go", "mod", "init", "example.com/service")
	p.Run("go", "get", module+"@main")
	p.Run("go", "build", "-mod=mod", "-o", "service", ".")

	linked := p.Run("go", "version", "-m", "service")
	assert.Contains(t, linked, "dep\t"+module+"\tv0.0.0-")
	assert.NotRegexp(t, "nats|sqlite|prometheus|redis", linked)

	p.Env = append(p.Env, "GOBIN="+p.Dir)
	p.Run("go", "install", module+"/server/cmd/flyball-proxy@main")
	assert.Contains(t, p.Run(p.Path("flyball-proxy"), "--help"), "--upstream URL")

	backend := project.Start(t, p.Command("node", "backend.js"))
	url := project.Start(t, p.Command(p.Path("service"), backend.String())).String()
	answers := flood(t, url)
	require.Contains(t, answers, http.StatusOK)
	require.Contains(t, answers, http.StatusTooManyRequests)
	assert.Equal(t, "served", answers[http.StatusOK].body)
	assert.Contains(t, answers[http.StatusOK].header.Get("Backpressure"), "level=")
	assert.Contains(t, answers[http.StatusTooManyRequests].body, `"reason":"overload"`)
	assert.Regexp(t, `^[1-9]\d*$`, answers[http.StatusTooManyRequests].header.Get("Retry-After"))
}

type answer struct {
	header http.Header
	body   string
}

// flood asks for four times the backend's capacity, up to 2,000 times, until it has been both served and refused.
// It returns an answer for each status.
func flood(t *testing.T, url string) map[int]answer {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var mu sync.Mutex
	answers := map[int]answer{}
	ask := func() error {
		response, err := http.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		mu.Lock()
		defer mu.Unlock()
		if answers[response.StatusCode] = (answer{response.Header, string(body)}); len(answers) > 1 {
			stop()
		}
		return err
	}
	var clients errgroup.Group
	ticks := time.Tick(5 * time.Millisecond)
	for sent := 0; sent < 2000 && ctx.Err() == nil; sent++ {
		<-ticks
		clients.Go(ask)
	}
	require.NoError(t, clients.Wait())
	return answers
}
