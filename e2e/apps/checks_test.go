//go:build all

package apps

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
)

// found is what an app's server says when it has its core, and its search has survived the refusal.
const found = "ready: Oslo"

// upstream is the API that an app's server calls. Besides the site's search it has /count, which says how often it
// has been asked for a name, and /whoami, which echoes the cookie after refusing one user once.
func upstream(t *testing.T) *project.Site {
	var mu sync.Mutex
	counts := map[string]int{}
	count := func(name string) int {
		mu.Lock()
		defer mu.Unlock()
		counts[name]++
		return counts[name]
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/count", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, count(r.FormValue("name"))) })
	mux.HandleFunc("/whoami", func(w http.ResponseWriter, r *http.Request) {
		cookie := r.Header.Get("Cookie")
		time.Sleep(20 * time.Millisecond) // so that calls overlap, and wait for one another's slots
		if cookie == "user=3" && count(cookie) == 1 {
			w.Header().Set("Retry-After", "0.2")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		fmt.Fprint(w, cookie)
	})
	return project.Serve(t, mux)
}

// server is an app that is running.
type server struct {
	url *url.URL
	api *project.Site
}

// get returns the body of an answer, or the error in its place.
func (s server) get(t *testing.T, path, cookie string) string {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url.String()+path, nil)
	request.Header.Set("Cookie", cookie)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (s server) searches(t *testing.T, path string) {
	assert.Contains(t, s.get(t, path+"?q=oslo", ""), found)
	s.api.AssertRetriedOnce(t)
}

// check runs what every app must do.
func (s server) check(t *testing.T) {
	t.Run("page", func(t *testing.T) { s.searches(t, "/") })
	t.Run("route", func(t *testing.T) { s.searches(t, "/api/cities") })
	t.Run("users", s.keepsUsersApart)
	t.Run("browser", s.searchesInBrowser)
}

func (s server) keepsUsersApart(t *testing.T) {
	var users sync.WaitGroup
	sent, echoed := make([]string, 20), make([]string, 20)
	for i := range sent {
		sent[i] = fmt.Sprintf("user=%d", i)
		users.Go(func() { echoed[i] = s.get(t, "/api/me", sent[i]) })
	}
	users.Wait()
	assert.Equal(t, sent, echoed)
}

func (s server) searchesInBrowser(t *testing.T) {
	proxy := httputil.NewSingleHostReverseProxy(s.url)
	proxy.ErrorLog = log.New(t.Output(), "", 0)
	site := project.Serve(t, proxy)
	await := func(tab *browser.Tab, expression, want string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			got, _ := browser.Eval[string](tab, expression)
			assert.Equal(c, want, got, tab.Errors())
		}, 30*time.Second, 50*time.Millisecond)
	}
	const core = `document.querySelector("main").dataset.core`

	// A dev server may bundle its dependencies anew during a first visit, which fails that page's imports and reloads it.
	profile := browser.Open(t, "about:blank").Profile
	first, err := profile.Open(site.URL + "/?q=ot")
	require.NoError(t, err)
	await(first, core, "ready")
	first.Close()

	tab := browser.Open(t, site.URL+"/?q=ot")
	await(tab, core, "ready")
	require.NoError(t, tab.Do(chromedp.SendKeys(chromedp.CSS("input"), "oslo")))
	await(tab, `document.querySelector("output").textContent`, "Oslo")
	site.AssertRetriedOnce(t)
	assert.Empty(t, tab.Errors())
}
