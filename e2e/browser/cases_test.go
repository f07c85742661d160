// Package browser_test checks the built package in Chromium. Most cases are the JavaScript modules in
// cases/, which Firefox runs too; those that need the DevTools protocol are written in Go.
package browser_test

import (
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/browser/scripted"
	"github.com/flyball/flyball/e2e/internal/browser"
)

// casesAtOnce keeps two cores busy. Cases mostly wait, so t.Parallel's limit of one a core would be slow.
const casesAtOnce = 8

func TestMain(m *testing.M) { browser.Main(m) }

func TestCases(t *testing.T) {
	t.Parallel()
	tab := browser.Open(t, scripted.Host(t))
	_, err := chromedp.Call(tab.Ctx, network.Disable, cdp.Empty{})
	require.NoError(t, err)
	_, err = chromedp.Call(tab.Ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: scripted.TimeZone})
	require.NoError(t, err)
	cases := browser.MustCall[[]scripted.Case](t, tab, `async (files) => (await import("/kit/host.js")).list(files)`, scripted.Files(t))
	require.NotEmpty(t, cases)

	var running errgroup.Group
	running.SetLimit(casesAtOnce)
	for _, c := range cases {
		running.Go(func() error {
			t.Run(c.File+"/"+c.Name, func(t *testing.T) {
				if failure := browser.MustCall[string](t, tab, `async (c) => (await import("/kit/host.js")).run(c)`, c); failure != "" {
					t.Error(failure)
				}
			})
			return nil
		})
	}
	require.NoError(t, running.Wait())
}
