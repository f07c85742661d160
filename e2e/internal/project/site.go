package project

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const refusalWait = 200 * time.Millisecond

// Site serves an app's files and a search that refuses the first request for "oslo".
type Site struct {
	URL   string
	mu    sync.Mutex
	asked []time.Time // for "oslo"
}

// Serve runs a Site until the test ends.
func Serve(t *testing.T, files http.Handler) *Site {
	s := &Site{}
	mux := http.NewServeMux()
	mux.Handle("/", files)
	mux.HandleFunc("/api/search", s.search)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Site) search(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query := r.FormValue("q")
	if query == "oslo" {
		if s.asked = append(s.asked, time.Now()); len(s.asked) == 1 {
			w.Header().Set("Retry-After", "0.2")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
	}
	found := []string{}
	for _, city := range []string{"Osaka", "Oslo", "Osnabrück", "Ottawa"} {
		if strings.HasPrefix(strings.ToLower(city), query) {
			found = append(found, city)
		}
	}
	_ = json.NewEncoder(w).Encode(found)
}

// AssertRetriedOnce checks that the refusal was sat out. The next request for "oslo" is then refused again.
func (s *Site) AssertRetriedOnce(t *testing.T) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := s.asked
	s.asked = nil
	require.Len(t, asked, 2, "one refusal and one retry")
	assert.GreaterOrEqual(t, asked[1].Sub(asked[0]), refusalWait)
}

// Start runs a server until the test ends, and returns the first loopback URL that it prints.
func Start(t *testing.T, cmd *exec.Cmd) *url.URL {
	t.Helper()
	cmd.Stderr = t.Output()
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	// A framework's server starts others, which must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It has been killed by then.
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if found := address.FindString(lines.Text()); found != "" {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			parsed, err := url.Parse(found)
			require.NoError(t, err)
			return parsed
		}
	}
	require.FailNow(t, "the server ended without printing its address", cmd.String())
	return nil
}
