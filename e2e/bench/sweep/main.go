// Command sweep runs the core, in virtual time, against thousands of simulated limiters.
package main

import (
	"context"
	"flag"
	"fmt"
	"slices"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
)

const draws = 120

var seed = flag.Uint64("seed", 100, "which cells to draw; the constants were chosen on 1 to 3")

func main() { report.Main("sweep", "Simulated limiters", run) }

func limited(row sim.Row) bool { return slices.Contains(sim.Limiters, row.Family) }

func run(_ context.Context, r *report.Report) error {
	cells := sim.Cells(sim.Limiters, *seed, draws)
	r.Progress("%d cells", len(cells))
	rows := sim.Sweep(slices.Concat(cells, sim.Cells(sim.Faults, *seed, draws/2)))

	var table [][]string
	add := func(label string, keep func(sim.Row) bool) sim.Score {
		scores := sim.Scores(rows, keep)
		line := []string{label, fmt.Sprint(scores[0].Cells)}
		for _, s := range scores {
			line = append(line, fmt.Sprint(s.Losing), fmt.Sprintf("%.2f / %.2f", s.Slowdown.Median, s.Slowdown.P90), fmt.Sprintf("%.1f / %.0f", s.Refusals.Median, s.Refusals.P90))
		}
		table = append(table, line)
		return scores[0]
	}
	for _, family := range sim.Limiters {
		add(family, func(row sim.Row) bool { return row.Family == family })
	}
	all := add("**All of those**", limited)
	for _, style := range sim.Styles {
		add("which tell: "+style, func(row sim.Row) bool { return limited(row) && row.Style == style })
	}
	add("with more than a screenful of calls", func(row sim.Row) bool { return limited(row) && row.Size > governor.Screenful })
	for _, family := range sim.Faults {
		for _, style := range sim.Styles[1:] {
			add(family+", telling "+style, func(row sim.Row) bool { return row.Family == family && row.Style == style })
		}
	}
	r.Text("The Go core in virtual time, with nothing configured. A cell is one job of 50 to 5,000 calls made at once, against one limiter of 0.2 to 200 calls a second, "+
		"5 to 400 ms away with up to 60%% jitter. The server announces its quota, sends only `Retry-After`, or tells nothing. "+
		"The ideal is the time of a client that knows the limiter, or Flyball's own with no limit if that is longer. "+
		"*Plain* is six workers with ten retries, which obey `Retry-After` and otherwise back off. *Losing* counts the cells in which any call failed, and times are of the rest. "+
		"In *random* 1 to 20%% of requests are refused by chance, and in *broken* that share of calls always is; neither has a limit. "+
		"Pairs are median / p90. The cells are drawn from seed %d, which played no part in choosing constants.", *seed)
	r.Table([]string{"Family", "Cells", "Losing", "Time over ideal", "Refusals per 100", "Plain: losing", "Plain: time", "Plain: refusals"}, table)

	atMost := func(measure string, want, got float64) {
		r.Target(measure, fmt.Sprintf("at most %.3g", want), fmt.Sprintf("%.3g", got), got <= want)
	}
	atMost("Cells that lose a call, %", 0.1, 100*float64(all.Losing)/float64(all.Cells))
	atMost("Time over ideal, median", 1.12, all.Slowdown.Median)
	atMost("Time over ideal, p90", 2.2, all.Slowdown.P90)
	atMost("Time over ideal, p90: the further goal", 1.5, all.Slowdown.P90)
	atMost("Refusals per 100 calls, median", 3, all.Refusals.Median)
	atMost("Refusals per 100 calls, p90", 20, all.Refusals.P90)

	r.Progress("the hidden limits again, after a reload")
	share, err := sim.AfterReload(cells)
	atMost("Refusals of a second job after a reload over the first's, against a hidden limit, median", 1.0/3, share.Median)
	return err
}
