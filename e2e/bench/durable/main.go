// Command durable times durable writes beside the least that a hand-written IndexedDB outbox does.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

// mostRatio is what leases, order and bounds may cost over the bare steps.
const mostRatio = 1.5

type load struct {
	label                         string
	Shape                         string
	Count, Bytes, Waiting, Rounds int
	Serial                        bool
}

var loads = []load{
	{label: "200 B, one at a time", Shape: "inTurn", Count: 10, Bytes: 200, Rounds: 20},
	{label: "The same, with 2,000 entries stored", Shape: "inTurn", Count: 10, Bytes: 200, Waiting: 2000, Rounds: 20},
	{label: "4 MiB, one at a time", Shape: "inTurn", Count: 1, Bytes: 4 << 20, Rounds: 8},
	{label: "200 B, 1,000 at once", Shape: "atOnce", Count: 1000, Bytes: 200, Rounds: 2},
	{label: "200 B, 100 at once on one `serial` key", Shape: "atOnce", Count: 100, Bytes: 200, Serial: true, Rounds: 3},
	{label: "200 B, 1,000 left by an earlier visit", Shape: "drain", Count: 1000, Bytes: 200, Rounds: 2},
}

func main() { report.Main("durable", "The cost of a durable write", run) }

func run(ctx context.Context, r *report.Report) error {
	s, err := stage.Start(ctx, "durable")
	if err != nil {
		return err
	}
	defer s.Close()
	s.Mux.HandleFunc("POST /accept", func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		_, _ = io.WriteString(w, `{"ok":true}`)
	})
	r.Text("Milliseconds a write in Chromium, against a loopback server that accepts at once. The bare outbox does an " +
		"IndexedDB put, a `fetch` and a delete, with Flyball's durability settings and no lease, order or bound; for the " +
		"`serial` row it sends one at a time. The two take turns in one page, and each figure is the least of 2 to 20 " +
		"rounds. The profile keeps IndexedDB in memory, so the disk's flush, which Flyball shares among calls made together, is left out.")
	var rows [][]string
	worst := 0.0
	for _, l := range loads {
		r.Progress("%s", l.label)
		ms, err := stage.Once[struct{ Bare, Flyball float64 }](s, s.URL, "measure", l)
		if err != nil {
			return err
		}
		ratio := ms.Flyball / ms.Bare
		worst = max(worst, ratio)
		rows = append(rows, []string{l.label, fmt.Sprintf("%.2f", ms.Bare), fmt.Sprintf("%.2f", ms.Flyball), fmt.Sprintf("%.2f x", ratio)})
	}
	r.Table([]string{"Writes", "Bare", "Flyball", "Ratio"}, rows)
	r.Target("A durable write against the bare steps, worst row", fmt.Sprintf("at most %.1f x", mostRatio), fmt.Sprintf("%.2f x", worst), worst <= mostRatio)
	return nil
}
