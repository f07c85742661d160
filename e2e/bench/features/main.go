// Command features times each of the governor's optional features at three sizes, beside the same work without it.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

const (
	budgetMs = 1000
	// mostGrowth is how much dearer a unit may be at the largest size than at the one before.
	mostGrowth = 2
)

var sizes = [...]int{20, 2000, 20_000}

var rows = []struct{ id, feature, without string }{
	{"quota", "A call whose answer announces a quota", "no quota"},
	{"quotas", "The same, where each path has a count of its own", "no quota"},
	{"cost", "A POST with `cost`, under a quota of tokens", "no `cost`"},
	{"remember", "A call with `remember`, over 20 origins with quotas", "`remember: false`"},
	{"group", "A call in a `group` of eight", "no group"},
	{"cancel", "A waiting call ended by `cancel(group)`", "an `AbortSignal`"},
	{"install", "A call through `install()`", "`governor.fetch`"},
	{"stream", "A 40-byte chunk of a stream under `concurrency`", "bare `fetch`"},
	{"upload", "1 KB of an upload with progress through `xhrFetch`", "bare XMLHttpRequest"},
}

func main() { report.Main("features", "The cost of each feature", run) }

func run(ctx context.Context, r *report.Report) error {
	s, err := stage.Start(ctx, "features")
	if err != nil {
		return err
	}
	defer s.Close()
	s.Mux.HandleFunc("/upload", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, "{}")
	})
	var table [][]string
	worst, worstFeature := 0.0, ""
	for _, row := range rows {
		r.Progress("%s", row.feature)
		cells := []string{row.feature, row.without}
		var micros [len(sizes)]float64
		for i, size := range sizes {
			ms, err := stage.Once[[2]float64](s, s.URL, "measure", row.id, size, budgetMs)
			if err != nil {
				return err
			}
			micros[i] = 1000 * ms[1] / float64(size)
			cells = append(cells, fmt.Sprintf("%.1f / %.1f", micros[i], 1000*ms[0]/float64(size)))
		}
		if growth := micros[2] / micros[1]; growth > worst {
			worst, worstFeature = growth, row.id
		}
		table = append(table, cells)
	}
	r.Text("Microseconds for each unit in Chromium, with the feature / without it, when that many are made at once. Uploads go to a " +
		"loopback server, and the rest to a stub `fetch` whose cost is included. Each figure is the least of rounds in which the two take turns.")
	r.Table([]string{"Unit", "Beside", fmt.Sprint(sizes[0]), fmt.Sprint(sizes[1]), fmt.Sprint(sizes[2])}, table)
	r.Target("A unit at ten times the size, worst feature", fmt.Sprintf("at most %d x", mostGrowth), fmt.Sprintf("%.2f x (%s)", worst, worstFeature), worst <= mostGrowth)
	return nil
}
