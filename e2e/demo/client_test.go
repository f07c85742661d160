package demo

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

// send makes a request of the demo. Header is names and values in turn.
func send(t *testing.T, d *demoproc.Demo, method, path, body string, header ...string) (*http.Response, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, d.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response, string(answer)
}

func get[T any](t *testing.T, d *demoproc.Demo, path string) (value T) {
	t.Helper()
	var response *http.Response
	var body string
	eventually(t, "admission", func() bool { // A loaded machine is a reason to refuse.
		response, body = send(t, d, http.MethodGet, path, "")
		return response.StatusCode != http.StatusTooManyRequests
	})
	require.Equal(t, http.StatusOK, response.StatusCode, body)
	require.NoError(t, json.Unmarshal([]byte(body), &value))
	return value
}

func setLab(t *testing.T, d *demoproc.Demo, settings string) {
	t.Helper()
	response, body := send(t, d, http.MethodPut, "/api/lab", settings)
	require.Equal(t, http.StatusOK, response.StatusCode, body)
}

// overload slows the database and searches far faster than it can answer, until stop. It counts as the same client
// as the test's tabs and requests, which fairness would otherwise let past.
func overload(t *testing.T, d *demoproc.Demo) (stop func()) {
	setLab(t, d, `{"delayMs":100}`)
	ctx, cancel := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.URL+"/api/search?q=a", nil)
	require.NoError(t, err)
	var searching sync.WaitGroup
	for range 80 {
		searching.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
				if response, err := http.DefaultClient.Do(request.Clone(ctx)); err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
					response.Body.Close()
				}
			}
		})
	}
	t.Cleanup(searching.Wait)
	eventually(t, "overload", func() bool { return metric(t, d, `bulkhead_refused_total{name="cities"`) > 0 })
	return func() {
		cancel()
		setLab(t, d, `{}`)
	}
}

// metric returns the sum of the series on /metrics whose name and labels match pattern.
func metric(t *testing.T, d *demoproc.Demo, pattern string) (sum int) {
	t.Helper()
	_, body := send(t, d, http.MethodGet, "/metrics", "")
	for _, match := range regexp.MustCompile(`(?m)^flyball_`+pattern+`.* (\d+)$`).FindAllStringSubmatch(body, -1) {
		sum += number(t, match[1])
	}
	return sum
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(strings.ReplaceAll(text, ",", ""))
	require.NoError(t, err)
	return n
}

// eventually waits until done, which runs on the test's own goroutine and so may fail the test.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(40 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still waiting for %s", what)
	}
}
