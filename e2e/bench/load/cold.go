package main

import (
	"fmt"
	"net/http"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/browser"
)

const (
	bytesPerSecond = 1_600_000 / 8
	roundTripMs    = 150
	visits         = 3
)

// visit is what visit.js measures, in milliseconds.
type visit struct{ FirstMs, TypedMs, ReadyMs float64 }

func coldLoad(s *stage.Stage, r *report.Report, a *assets) error {
	serve := func(path, contentType string, one asset) {
		s.Mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Content-Encoding", "br")
			_, _ = w.Write(one.brotli)
		})
	}
	serve("/flyball/app.js", "text/javascript", a.flyballApp)
	serve("/flyball/flyball.wasm", "application/wasm", a.module)
	serve("/peer/app.js", "text/javascript", a.peerApp)

	var first, typed, ready [2][]float64
	apps := []string{"/flyball/", "/peer/"}
	for _, app := range apps {
		s.Mux.HandleFunc(app+"{$}", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `<!doctype html><html><link rel="icon" href="data:,"><script type="module" src="app.js"></script>`)
		})
	}
	for range visits {
		for i, app := range apps {
			got, err := visitSlowly(s, s.H2+app)
			if err != nil {
				return err
			}
			first[i], typed[i], ready[i] = append(first[i], got.FirstMs), append(typed[i], got.TypedMs), append(ready[i], got.ReadyMs)
		}
	}
	ms := func(values []float64) string { return fmt.Sprintf("%.0f ms", stage.Median(values)) }
	r.Text("A cold visit, with Chromium throttled to 1.6 Mbit/s and 150 ms, over HTTP/2 with Brotli. The app fetches 4 KB of results as it "+
		"starts, and a four-letter word is then typed at once. Medians of %d visits, in turns.", visits)
	r.Table([]string{"App", "First result", "From the last key to its result", "Core ready"}, [][]string{
		{"Flyball", ms(first[0]), ms(typed[0]), ms(ready[0])},
		{"ky + p-queue + a 300 ms debounce", ms(first[1]), ms(typed[1]), ""},
	})
	ratio := stage.Median(first[0]) / stage.Median(first[1])
	r.Target("First result on a cold, slow load", "at most 1.1 x the peers", fmt.Sprintf("%.2f x", ratio), ratio <= 1.1)
	return nil
}

func visitSlowly(s *stage.Stage, url string) (visit, error) {
	// The blank page gives both apps a running renderer and an open connection.
	page, err := s.Open(s.H2)
	if err != nil {
		return visit{}, err
	}
	defer page.Close()
	if _, err := chromedp.Call(page.Ctx, network.Enable, network.EnableParams{}); err != nil {
		return visit{}, err
	}
	slow := &network.Conditions{Latency: roundTripMs, DownloadThroughput: bytesPerSecond, UploadThroughput: bytesPerSecond}
	rule := network.EmulateNetworkConditionsByRuleParams{MatchedNetworkConditions: []*network.Conditions{slow}}
	if _, err := chromedp.Call(page.Ctx, network.EmulateNetworkConditionsByRule, rule); err != nil {
		return visit{}, err
	}
	if err := page.Do(chromedp.Navigate(url)); err != nil {
		return visit{}, err
	}
	return browser.Eval[visit](page.Tab, "visited")
}
