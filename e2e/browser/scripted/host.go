// Package scripted serves the JavaScript cases to a browser, and gives each case loopback servers that it
// scripts from inside the page. All browsers share it.
package scripted

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/remote"
)

// TimeZone is where the cases run. In UTC, a date misread as local time would go unnoticed.
const TimeZone = "America/Sao_Paulo"

// Case names one test of a module in e2e/browser/cases.
type Case struct {
	File string `json:"file"`
	Name string `json:"name"`
}

// Files lists the modules of cases, without their extension.
func Files(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(browser.Root(), "e2e", "browser", "cases", "*.js"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for i, path := range paths {
		name := filepath.Base(path)
		paths[i] = name[:len(name)-len(".js")]
	}
	return paths
}

// Host starts the server of the package, the kit and the cases, and returns its URL.
// A page at that URL runs cases through /kit/host.js.
func Host(t testing.TB) string {
	t.Helper()
	mux, err := browser.Site()
	require.NoError(t, err)
	files := http.FileServer(http.Dir(filepath.Join(browser.Root(), "e2e", "browser")))
	mux.Handle("/kit/", files)
	mux.Handle("/cases/", files)
	mux.HandleFunc("/remote", remote.Serve)

	var origins sync.WaitGroup
	mux.HandleFunc("POST /origins", func(w http.ResponseWriter, r *http.Request) {
		o := newOrigin("http://"+r.Host, r.URL.Query().Has("h2"))
		origins.Go(func() { o.closeWhenLeft(t.Context()) })
		_ = json.NewEncoder(w).Encode(map[string]string{"url": o.api.URL, "control": o.control.URL})
	})
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Every case's frame loads the same files from here.
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Cache-Control", "max-age=3600")
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		host.Close()
		origins.Wait()
	})
	return host.URL
}
