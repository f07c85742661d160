// Command limits runs bulk jobs against real rate limiters, with Flyball and with ky + p-limit.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

var draft8 = express{20, 2000, "draft-8", ""}

// waves run one after another. Within one, so few jobs leave the processor mostly idle.
// The jobs on which a peer is slow share a wave.
var waves = [][]job{{
	{label: "express, 20 per 2 s, draft-8 headers", server: draft8, calls: 200, maxRefusals: 2, maxTimes: 1.15},
	{label: "express, draft-7", server: express{20, 2000, "draft-7", ""}, calls: 200, maxRefusals: 2, maxTimes: 1.15},
	{label: "express, draft-6", server: express{20, 2000, "draft-6", ""}, calls: 200, maxRefusals: 2, maxTimes: 1.15},
	{label: "express, legacy", server: express{20, 2000, "legacy", ""}, calls: 200, maxRefusals: 2, maxTimes: 1.6},
}, {
	{label: "express, not awaiting `ready`", server: draft8, calls: 200, cold: true, maxRefusals: 2, maxTimes: 1.15},
	{label: "express, with a `high` call each second", server: draft8, calls: 200, interactive: true},
	{label: "express, three tabs", server: draft8, calls: 200, tabs: 3, maxRefusals: 10, maxTimes: 1.2},
}, {
	{label: "express, headers hidden", server: express{20, 2000, "draft-8", "hidden"}, calls: 200, maxRefusals: 40, maxTimes: 1.3},
	{label: "express, refusals without CORS", server: express{20, 2000, "draft-8", "blocked"}, calls: 200, maxRefusals: 40, maxTimes: 1.3},
	{label: "nginx, 10 r/s, no burst", server: nginx{10, 0}, calls: 200, maxRefusals: 30, maxTimes: 1.25},
	{label: "express, 75 per 5 s, hidden: 375 GETs", server: express{75, 5000, "draft-8", "hidden"}, calls: 375},
}, {
	{label: "nginx, 10 r/s, burst 20", server: nginx{10, 20}, calls: 200, maxRefusals: 30, maxTimes: 1.25},
	{label: "nginx, 25 r/s, burst 5: 450 GETs", server: nginx{25, 5}, calls: 450},
	{label: "express, 7 per 3 s, draft-7: 50 GETs", server: express{7, 3000, "draft-7", ""}, calls: 50},
}}

var only = flag.String("rows", "", "run only the jobs whose label contains this text")

func main() { report.Main("limits", "Bulk jobs against rate limiters", run) }

func run(ctx context.Context, r *report.Report) error {
	s, err := stage.Start(ctx, "limits")
	if err != nil {
		return err
	}
	defer s.Close()
	s.Mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })

	var rows [][]string
	var bars []report.Bar
	for i, jobs := range waves {
		if jobs = slices.DeleteFunc(jobs, func(j job) bool { return !strings.Contains(j.label, *only) }); len(jobs) == 0 {
			continue
		}
		r.Progress("wave %d of %d: %d jobs for each of %d clients", i+1, len(waves), len(jobs), len(clients))
		results, err := runWave(ctx, s, jobs)
		if err != nil {
			return err
		}
		for i, j := range jobs {
			ours, defaults, tuned := results[i][0], results[i][1], results[i][2]
			rows = append(rows, []string{j.label, fmt.Sprintf("%.0f", j.server.ideal(j.calls)), ours.String(), defaults.String(), tuned.String()})
			judge(r, j, ours, tuned)
			if name, ok := charted[j.label]; ok {
				bars = append(bars, report.Bar{Label: name + ": Flyball", Value: float64(ours.Refusals)}, report.Bar{Label: "tuned ky + p-limit", Value: float64(tuned.Refusals)})
			}
		}
	}
	r.Text("200 GETs at once, unless the row says otherwise, from Chromium to real express-rate-limit and nginx `limit_req` on loopback. " +
		"Each client has a fresh server and browser profile, and a row's clients run at the same time. Flyball has no options set. " +
		"ky runs behind `p-limit(6)` (behind p-queue where there are priorities); tuned, it has 10 retries with jitter. " +
		"Cells are completed / refusals / seconds, from one run. A job is stopped at 50 s.")
	r.Table([]string{"Server", "Ideal, s", "Flyball", "ky + p-limit", "Tuned"}, rows)
	if *only != "" {
		return nil
	}
	r.Chart("Refusals during a job of 200 GETs", "%.0f", bars)
	if err := outage(s, r); err != nil {
		return err
	}
	return herd(s, r)
}

var charted = map[string]string{
	"express, 20 per 2 s, draft-8 headers": "express",
	"express, three tabs":                  "three tabs",
	"express, headers hidden":              "headers hidden",
	"nginx, 10 r/s, burst 20":              "nginx",
}

func judge(r *report.Report, j job, ours, tuned result) {
	if j.interactive {
		median := stage.Median(ours.HighMs)
		r.Target("Median `high` call during the express job", "under 100 ms",
			fmt.Sprintf("%.0f ms (ky + p-queue: %.0f ms)", median, stage.Median(tuned.HighMs)), median < 100 && ours.Completed == j.calls)
	}
	if j.maxTimes > 0 {
		times := ours.Seconds / j.server.ideal(j.calls)
		r.Target(j.label, fmt.Sprintf("all done, %d refusals, %g x ideal", j.maxRefusals, j.maxTimes),
			fmt.Sprintf("%d done, %d, %.2f x", ours.Completed, ours.Refusals, times),
			ours.Completed == j.calls && ours.Refusals <= j.maxRefusals && times <= j.maxTimes)
	}
}

func outage(s *stage.Stage, r *report.Report) error {
	r.Progress("a server that never answers")
	s.Mux.HandleFunc("/dead/", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	type tally struct {
		Settled, Requests int
		Seconds           float64
	}
	var got [2]tally
	for i, client := range []string{"flyball", "ky"} {
		var err error
		if got[i], err = stage.Once[tally](s, s.URL, "outage", client, s.Listen(false)+"/dead"); err != nil {
			return err
		}
	}
	ours := got[0]
	r.Target("1,000 calls to a server that has never answered", "all settle, at most 100 requests",
		fmt.Sprintf("%d settled in %.1f s, %d requests (ky: %d)", ours.Settled, ours.Seconds, ours.Requests, got[1].Requests), ours.Settled == 1000 && ours.Requests <= 100)
	return nil
}

func herd(s *stage.Stage, r *report.Report) error {
	const waitSeconds = 4
	r.Progress("50 clients told the same wait")
	var refused sync.Map
	s.Mux.HandleFunc("/busy/", func(w http.ResponseWriter, r *http.Request) {
		if _, again := refused.LoadOrStore(r.URL.Path, true); !again {
			w.Header().Set("Retry-After", strconv.Itoa(waitSeconds))
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	var spreads, earliest [2]float64
	for i, client := range []string{"flyball", "ky"} {
		waits, err := stage.Once[[]float64](s, s.URL, "herd", client, "/busy")
		if err != nil {
			return err
		}
		earliest[i], spreads[i] = slices.Min(waits), slices.Max(waits)-slices.Min(waits)
	}
	r.Target("Return of 50 clients told `Retry-After: 4`", "none early, spread over at least 1,000 ms",
		fmt.Sprintf("%.0f ms (ky with jitter: %.0f ms)", spreads[0], spreads[1]), spreads[0] >= waitSeconds*250 && earliest[0] >= waitSeconds*1000-1)
	return nil
}
