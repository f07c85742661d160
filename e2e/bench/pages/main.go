// Command pages times a healthy page's calls over cross-origin HTTP/2, with Flyball, bare fetch and p-limit.
package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

const rounds = 5

var clients = []string{"fetch", "flyball", "fallback", "limited"}

// load is what a page asks for. The target is times fetch's time, plus slackMs.
type load struct {
	label          string
	Calls, Ms      int
	Reports        int
	BrokenEvery    int
	times, slackMs float64
}

var loads = []load{
	{label: "50 calls of 500 ms", Calls: 50, Ms: 500, times: 1.25, slackMs: 150},
	{label: "20 calls of 30 ms", Calls: 20, Ms: 30, times: 1.25, slackMs: 150},
	{label: "A click of 500 ms behind 20 reports of 3 s", Calls: 1, Ms: 500, Reports: 20, times: 1.25, slackMs: 150},
	{label: "500 tiles of 50 ms", Calls: 500, Ms: 50, times: 1.6},
	{label: "500 tiles of 200 ms", Calls: 500, Ms: 200},
	{label: "100 tiles of 50 ms, every tenth broken", Calls: 100, Ms: 50, BrokenEvery: 10},
}

func main() { report.Main("pages", "Healthy pages", run) }

func serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.URL.Query().Has("broken") {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	ms, _ := strconv.Atoi(r.URL.Query().Get("ms"))
	select {
	case <-time.After(time.Duration(ms) * time.Millisecond):
		fmt.Fprint(w, strings.Repeat("x", 4096))
	case <-r.Context().Done():
	}
}

func run(ctx context.Context, r *report.Report) error {
	s, err := stage.Start(ctx, "pages")
	if err != nil {
		return err
	}
	defer s.Close()
	s.Mux.HandleFunc("/api/", serve)
	api := s.Listen(true) + "/api"

	var rows [][]string
	for _, l := range loads {
		r.Progress("%s", l.label)
		taken := map[string][]float64{}
		for round := range rounds {
			for _, client := range clients {
				if client == "limited" && round > 0 {
					continue
				}
				ms, err := stage.Once[float64](s, s.H2, "load", client, api, l)
				if err != nil {
					return err
				}
				taken[client] = append(taken[client], ms)
			}
		}
		row, bare := []string{l.label}, stage.Median(taken["fetch"])
		for _, client := range clients {
			row = append(row, fmt.Sprintf("%.0f", stage.Median(taken[client])))
		}
		if rows = append(rows, row); l.times > 0 {
			ours, before := stage.Median(taken["flyball"]), stage.Median(taken["fallback"])
			want := strings.TrimSuffix(fmt.Sprintf("%g x `fetch` + %g ms", l.times, l.slackMs), " + 0 ms")
			r.Target(l.label, want, fmt.Sprintf("%.2f x; %.2f x before the core", ours/bare, before/bare), max(ours, before) <= l.times*bare+l.slackMs)
		}
	}
	r.Text("Milliseconds until every good call's body is read, in Chromium, from another origin over HTTP/2 with no `Timing-Allow-Origin`. "+
		"The server has no limit, and the connection is open beforehand. Each figure is the median of %d new profiles, but p-limit's is from one. "+
		"*Before the core* is a governor whose module never arrives.", rounds)
	r.Table([]string{"Load", "`fetch`", "Flyball", "Before the core", "`p-limit(6)`"}, rows)
	return nil
}
