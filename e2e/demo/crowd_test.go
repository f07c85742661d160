package demo

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/demoproc"
)

const scoreRow = `^\d+% \| (?:\d+ ms|1\.0 s|over 1 s) \| (\d+)\.\d \| (\d+)%$`

// playHidden starts a scenario and hides the lab behind the dashboard, as someone would who went to watch it there.
func playHidden(t *testing.T, d *demoproc.Demo, scenario string) (lab, dashboard page) {
	chromium, err := browser.Launch(t.Context(), browser.Throttled...)
	require.NoError(t, err)
	t.Cleanup(chromium.Close)
	profile, err := chromium.NewProfile()
	require.NoError(t, err)
	p := load(t, browser.OpenIn(t, profile, "about:blank"), d.URL+"/lab")
	p.click("#scenarios:enabled #" + scenario)
	front, err := p.Hide(d.URL + "/dashboard")
	require.NoError(t, err)
	return p, page{front, t}
}

func TestFlashCrowdInAHiddenTab(t *testing.T) {
	t.Parallel()
	d := demoproc.ForTest(t)
	p, dashboard := playHidden(t, d, "crowd")
	p.run(`(function tick(n) { window.ticks = n; setTimeout(tick, 10, n + 1); })(0)`)

	dashboard.await("#verdict", "^(Shedding|Stuck|Growing)")
	requests := map[string]int{}
	for _, kind := range []string{"plain", "debounce", "flyball"} {
		p.await("#quiet ."+kind+" td", scoreRow)
		requests[kind] = number(t, p.await("#crowded ."+kind+" td", scoreRow)[0])
	}
	conclusion := p.await("#story[data-state=done]", "(.+)")[0]
	t.Log(p.text(".score :is(th, td, p)"))
	assert.Equal(t, "hidden", browser.MustEval[string](t, p.Tab, "document.visibilityState"))
	assert.Less(t, browser.MustEval[int](t, p.Tab, "ticks"), 1500, "timers were throttled, or there would be 100 a second")

	assert.Contains(t, conclusion, "Quiet: "+p.text("#quiet .winner")+" In a crowd: "+p.text("#crowded .winner"))
	assert.Contains(t, conclusion, "This tab was hidden")
	assert.Greater(t, requests["plain"], max(requests["debounce"], requests["flyball"]), "each row is its own crowd's")
	assert.Equal(t, len("lisbon"+"nairobi"+"santiago"), p.counts("requests")[0], "a lane types only in its own crowd")
	assert.Equal(t, calm, get[labState](t, d, "/api/lab").Settings)

	dashboard.Close()
	p.audit()
}

// openModule opens a blank page that has the exports of a file in demo/web as globals.
func openModule(t *testing.T, file string) page {
	esbuild := exec.CommandContext(t.Context(), "node_modules/.bin/esbuild", "demo/web/"+file, "--bundle", "--global-name=exported")
	esbuild.Dir = browser.Root()
	script, err := esbuild.Output()
	require.NoError(t, err)
	p := open(t, "about:blank")
	browser.MustEval[chromedp.Void](t, p.Tab, string(script)+"; void Object.assign(window, exported)")
	return p
}

func TestTheWinnerIsWorkedOutFromTheFigures(t *testing.T) {
	t.Parallel()
	p := openModule(t, "lab/ranking.ts")
	const near = "Their figures are too near for one run to tell apart."
	// Each is answered, median milliseconds and requests, of 100 searches: for Plain, Debounce and Flyball.
	for figures, want := range map[string]string{
		"[20, null, 700], [80, 400, 200], [99, 600, 110]": "Flyball did best. Debounce had fewer searches answered: 80% against 99%. " +
			"Plain had fewer searches answered: 20% against 99%.",
		"[20, null, 700], [98, 400, 200], [100, 600, 110]": "Debounce did best. Flyball was slower: 600 ms against 400 ms. " +
			"Plain had fewer searches answered: 20% against 100%.",
		"[96, 50, 700], [97, 350, 200], [100, 600, 110]": "Debounce did best. Flyball was slower: 600 ms against 350 ms. " +
			"Plain had fewer searches answered: 96% against 100%.",
		"[100, 50, 700], [100, 350, 200], [100, 60, 680]": "Plain and Flyball tied. " + near + " Debounce was slower: 350 ms against 50 ms.",
		"[100, 50, 700], [100, 50, 700], [100, 50, 700]":  "Plain, Debounce and Flyball tied. " + near,
		"[30, null, 700], [30, null, 200], [30, null, 300]": "Debounce did best. Flyball sent more requests a search: 3.0 against 2.0. " +
			"Plain sent more requests a search: 7.0 against 2.0.",
		"[0, null, 700], [0, null, 200], [0, null, 100]": "Nobody did well. No search was answered within a second.",
	} {
		assert.Equal(t, want, strings.TrimSpace(browser.MustEval[string](t, p.Tab, `{
			const { headline, why } = rank([`+figures+`].map(([answered, medianMs, requests], i) =>
				({ name: ["Plain", "Debounce", "Flyball"][i], figures: { searches: 100, answered, medianMs, requests } })));
			headline + " " + why
		}`)))
	}
}
