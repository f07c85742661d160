package browser_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

func TestMain(m *testing.M) { browser.Main(m) }

func TestMissingChromiumSaysHowToInstallIt(t *testing.T) {
	t.Setenv("CHROMIUM", "")
	t.Setenv("PATH", t.TempDir())
	_, err := browser.Find()
	assert.ErrorContains(t, err, "apt-get install chromium")
}

func TestAnOriginIsNeverGivenOutTwice(t *testing.T) {
	const count = 1000 // Linux would repeat some thirty of so many ports.
	addresses := map[string]bool{}
	for range count {
		server := browser.NewOrigin(nil)
		addresses[server.Listener.Addr().String()] = true
		server.Close()
	}
	assert.Len(t, addresses, count)
}

func TestProfilesAndConsole(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(browser.Blank))
	defer server.Close()
	first := browser.Open(t, server.URL)
	browser.MustCall[chromedp.Void](t, first, `async (value) => { localStorage.note = value }`, `"kept"`)
	assert.Equal(t, "none", browser.MustEval[string](t, browser.Open(t, server.URL), `localStorage.note ?? "none"`))
	first.Close()

	second, err := first.Profile.Open(server.URL)
	require.NoError(t, err)
	defer second.Close()
	assert.Equal(t, `"kept"`, browser.MustEval[string](t, second, `localStorage.note`))

	require.NoError(t, second.Do(chromedp.Navigate(strings.Replace(server.URL, "127.0.0.1", "plain.test", 1))))
	assert.False(t, browser.MustEval[bool](t, second, `
		console.error("bad", 1); console.warn("odd"); Promise.reject(new Error("lost")); isSecureContext`))
	require.Eventually(t, func() bool { return len(second.Uncaught()) == 1 }, time.Minute, 10*time.Millisecond)
	assert.Contains(t, second.Uncaught()[0], "lost")
	assert.Equal(t, []string{"bad 1"}, second.Errors())
	assert.Equal(t, []string{"odd"}, second.Warnings())
}

func TestAKeptProcessFinishesASlowPagehide(t *testing.T) {
	var left atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		left.CompareAndSwap(false, r.URL.Path == "/left")
		browser.Blank(w, r)
	}))
	defer server.Close()
	tab := browser.Open(t, server.URL)
	browser.MustEval[chromedp.Void](t, tab, `addEventListener("pagehide", () => {
		for (const end = performance.now() + 1500; performance.now() < end; );
		fetch("/left", { keepalive: true });
	})`)
	require.NoError(t, tab.KeepProcess())
	assert.False(t, browser.MustEval[bool](t, tab, `document.hidden`))
	tab.Close()
	require.Eventually(t, left.Load, time.Minute, 10*time.Millisecond)
}
