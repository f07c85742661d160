// Package demo tests bin/flyball-demo as its users meet it: over HTTP and in Chromium.
package demo

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

// patience is long, for a loaded machine. Nothing waits this long unless it is failing.
const patience = 90 * time.Second

func TestMain(m *testing.M) {
	// These tests mostly wait, so more run at once than a small machine has cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	browser.Main(m)
}

// page is a tab whose test fails on any console error but the browser's own note of a refused or offline request.
type page struct {
	*browser.Tab
	t *testing.T
}

func open(t *testing.T, url string) page { return load(t, browser.Open(t, "about:blank"), url) }

// another opens a further tab that shares p's storage.
func (p page) another(url string) page {
	return load(p.t, browser.OpenIn(p.t, p.Profile, "about:blank"), url)
}

func load(t *testing.T, tab *browser.Tab, url string) page {
	var mu sync.Mutex
	var errors []string
	messages := chromedp.Console(tab.Ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == "error" && (message.Source != "network" || strings.Contains(message.Text, "404")) {
				mu.Lock()
				errors = append(errors, message.String())
				mu.Unlock()
			}
		}
	}()
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, errors, "console errors")
	})
	p := page{tab, t}
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))
	return p
}

func (p page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, p.Do(actions...))
}

func command[P, R any](p page, cmd cdp.Command[P, R], params P) R {
	p.t.Helper()
	result, err := chromedp.Call(p.Ctx, cmd, params)
	require.NoError(p.t, err)
	return result
}

// text returns what the visible elements that match say, or for a field its value, joined by " | ".
// "a >> b" finds b in the shadow root of a.
func (p page) text(selector string) string {
	p.t.Helper()
	return browser.MustCall[string](p.t, p.Tab, `(selector) => {
		const [inner, host] = selector.split(" >> ").reverse();
		return [...(host ? document.querySelector(host).shadowRoot : document).querySelectorAll(inner)]
			.filter((element) => element.checkVisibility())
			.map((element) => element.matches("input, textarea") ? element.value : element.textContent).join(" | ");
	}`, selector)
}

// await waits until text(selector) matches pattern, and returns the groups.
func (p page) await(selector, pattern string) []string {
	p.t.Helper()
	matcher := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(40 * time.Millisecond) {
		text := p.text(selector)
		if groups := matcher.FindStringSubmatch(text); groups != nil {
			return groups[1:]
		}
		require.True(p.t, time.Now().Before(deadline), "%s says %q, which does not match %q", selector, text, pattern)
	}
}

func (p page) click(selector string) {
	p.t.Helper()
	p.do(chromedp.WaitEnabled(chromedp.CSS(selector)), chromedp.Click(chromedp.CSS(selector)))
}

// secondClick makes a click the second of a double click, however long ago the first was.
var secondClick = chromedp.ClickCount(2)

// clickAt clicks the middle of the element, whether or not it takes clicks.
func (p page) clickAt(selector string, how ...chromedp.MouseOption) {
	p.t.Helper()
	at := browser.MustCall[[2]float64](p.t, p.Tab, `(selector) => {
		const { x, y, width, height } = document.querySelector(selector).getBoundingClientRect();
		return [x + width / 2, y + height / 2];
	}`, selector)
	p.do(chromedp.MouseClickXY(at[0], at[1], how...))
}

// fill replaces the field's text by typing.
func (p page) fill(selector, text string) {
	p.t.Helper()
	browser.MustCall[chromedp.Void](p.t, p.Tab, `(selector) => document.querySelector(selector).select()`, selector)
	p.keys(selector, text)
}

// keys types into the element.
func (p page) keys(selector, keys string) {
	p.t.Helper()
	p.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

func (p page) setOffline(offline bool) {
	p.t.Helper()
	command(p, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1}},
	})
	command(p, network.OverrideNetworkState, network.OverrideNetworkStateParams{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1})
}

// heap returns the bytes that script and the DOM keep alive.
func (p page) heap() float64 {
	browser.MustEval[chromedp.Void](p.t, p.Tab, `gc({type: "major", execution: "async"}).then(() => gc())`)
	usage := command(p, runtime.GetHeapUsage, cdp.Empty{})
	return usage.UsedSize + usage.EmbedderHeapUsedSize
}

// audit runs axe-core in light at desktop width and in dark at phone width, where nothing may overflow.
func (p page) audit() {
	p.t.Helper()
	axe, err := os.ReadFile(filepath.Join(browser.Root(), "node_modules/axe-core/axe.min.js"))
	require.NoError(p.t, err)
	browser.MustEval[chromedp.Void](p.t, p.Tab, string(axe))
	for _, look := range []struct {
		scheme string
		width  int64
	}{{"dark", 360}, {"light", 1280}} {
		p.do(chromedp.EmulateViewport(look.width, 900))
		command(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
		})
		assert.Empty(p.t, browser.MustEval[[]string](p.t, p.Tab, `(async () => {
			await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
			const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
			const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => id + ": " + node.html + " " + node.failureSummary));
			return document.documentElement.scrollWidth > innerWidth ? [...found, "it scrolls sideways"] : found;
		})()`), look.scheme)
	}
}
