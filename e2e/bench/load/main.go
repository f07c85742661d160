// Command load measures what the core's download costs an app: bytes, delay and main-thread time.
package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

func main() { report.Main("load", "Size and loading", run) }

func run(ctx context.Context, r *report.Report) error {
	r.Progress("building and compressing")
	a, err := buildAssets(ctx)
	if err != nil {
		return err
	}
	sizes(r, a)

	s, err := stage.Start(ctx, "load")
	if err != nil {
		return err
	}
	defer s.Close()
	s.Mux.HandleFunc("/api/search", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprintf(w, "%q", strings.Repeat("x", 4000))
	})
	s.Mux.HandleFunc("/held.wasm", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(3 * time.Second):
			_, _ = w.Write(a.module.raw)
		case <-r.Context().Done():
		}
	})

	r.Progress("cold visits on a slow link")
	if err := coldLoad(s, r, a); err != nil {
		return err
	}
	r.Progress("the first request, with the module held back")
	if err := firstRequest(s, r); err != nil {
		return err
	}
	r.Progress("the main thread while the core loads")
	return mainThread(s, r)
}

func firstRequest(s *stage.Stage, r *report.Report) error {
	var ms [2][]float64
	for range 5 {
		for i, client := range []string{"flyball", "bare"} {
			got, err := stage.Once[float64](s, s.URL, "firstRequest", client)
			if err != nil {
				return err
			}
			ms[i] = append(ms[i], got)
		}
	}
	later := stage.Median(ms[0]) - stage.Median(ms[1])
	r.Target("`createGovernor` and the first request, with the module held back 3 s (median of 5 new pages)",
		"within 5 ms of bare `fetch`", fmt.Sprintf("%.1f ms later", later), later <= 5)
	return nil
}

func mainThread(s *stage.Stage, r *report.Report) error {
	var longest, totals []float64
	for range 3 {
		page, err := s.Open(s.URL)
		if err != nil {
			return err
		}
		tasks, err := page.Tasks(func() error {
			_, err := stage.Call[any](page, "loadCore")
			return err
		})
		page.Close()
		if err != nil {
			return err
		}
		total := 0.0
		for _, ms := range tasks {
			total += ms
		}
		longest, totals = append(longest, slices.Max(tasks)), append(totals, total)
	}
	r.Target("Main thread's processor time to load the shim and core and make two calls (worst of 3 traces)", "no task over 50 ms",
		fmt.Sprintf("%.0f ms longest, %.0f ms in all", slices.Max(longest), slices.Max(totals)), slices.Max(longest) <= 50)
	return nil
}
