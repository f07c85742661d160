// Package browser_test checks the built package in Chromium. Most cases are the JavaScript modules in
// cases/, which Firefox and WebKit run too; those that need the DevTools protocol are written in Go.
package browser_test

import (
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/browser/scripted"
	"github.com/flyball/flyball/e2e/internal/browser"
)

// Cases mostly wait, so t.Parallel's limit of one a core would be slow. The frames of a tab share its one thread.
const hostTabs, casesInTab = 2, 4

func TestMain(m *testing.M) { browser.Main(m) }

func TestCases(t *testing.T) {
	t.Parallel()
	host := scripted.Host(t)
	remaining := make(chan scripted.Case)
	var cases []scripted.Case
	var running sync.WaitGroup
	defer running.Wait()
	defer close(remaining)
	for range hostTabs {
		tab := openHost(t, host)
		cases = browser.MustCall[[]scripted.Case](t, tab, `async (files) => (await import("/kit/host.js")).list(files)`, scripted.Files(t))
		for range casesInTab {
			running.Go(func() {
				for c := range remaining {
					t.Run(c.File+"/"+c.Name, func(t *testing.T) {
						if failure := browser.MustCall[string](t, tab, `async (c) => (await import("/kit/host.js")).run(c)`, c); failure != "" {
							t.Error(failure)
						}
					})
				}
			})
		}
	}
	require.NotEmpty(t, cases)
	for _, c := range cases {
		remaining <- c
	}
}

// openHost turns off the inspector's costly watch on scripts and requests. Each case checks its own console.
func openHost(t *testing.T, url string) *browser.Tab {
	tab := browser.Open(t, url, chromedp.WithRuntimeDisabled())
	_, err := chromedp.Call(tab.Ctx, network.Disable, cdp.Empty{})
	require.NoError(t, err)
	_, err = chromedp.Call(tab.Ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: scripted.TimeZone})
	require.NoError(t, err)
	return tab
}
