// Command cost times one call through each interface of the governor, beside its peers.
package main

import (
	"context"
	"fmt"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

// costs are microseconds a call. Zero means that the row has no such contender.
type costs struct{ Alone, Flyball, Peer, Best float64 }

type row struct {
	id, label string
	budgetMs  int
	targeted  bool
}

type table struct {
	peer, best string
	rows       []row
}

var tables = []table{
	{"ky + p-queue", "The same, ky's timeout and retries off", []row{
		{"read", "`fetch` and `json()`, 2,000 at once", 6000, true},
		{"readInTurn", "`fetch` and `json()`, one at a time", 4000, true},
		{"unread", "`fetch`, body unread", 3000, true},
		{"post", "POST with headers, a signal and a timeout", 4000, false},
		{"latest", "`latest`, superseded (peer: lodash.debounce and an abort)", 1000, false},
		{"subscribe", "`fetch` and `json()` with a subscriber", 1000, false},
		{"trace", "`fetch` and `json()` while traced", 1000, false},
	}},
	{"p-queue", "p-limit", []row{
		{"run", "`run`, 2,000 at once", 1500, true},
		{"runInTurn", "`run`, one at a time", 1500, true},
		{"map", "`map`, for each item", 1500, false},
		{"snapshot", "`snapshot()`", 300, false},
	}},
}

func main() { report.Main("cost", "The cost of a call", run) }

func run(ctx context.Context, r *report.Report) error {
	s, err := stage.Start(ctx, "cost")
	if err != nil {
		return err
	}
	defer s.Close()
	page, err := s.Open(s.URL)
	if err != nil {
		return err
	}
	r.Text("Microseconds a call in Chromium, over a stub `fetch` that answers at once with a small JSON body, or a task that " +
		"does nothing. Each figure is the least of several rounds of 2,000 calls, in which the contenders take turns in one page, " +
		"and includes the stub's own cost. Flyball is on its defaults, and the peers have six slots.")
	measured := map[string]costs{}
	for _, t := range tables {
		var cells [][]string
		for _, row := range t.rows {
			r.Progress("%s", row.label)
			c, err := stage.Call[costs](page, "measure", row.id, row.budgetMs)
			if err != nil {
				return err
			}
			measured[row.id] = c
			cells = append(cells, []string{row.label, cell(c.Alone), cell(c.Flyball), cell(c.Peer), cell(c.Best)})
			if ratio := c.Flyball / c.Peer; row.targeted {
				r.Target(row.label, "at most 0.5 x "+t.peer, fmt.Sprintf("%.2f x", ratio), ratio <= 0.5)
			}
		}
		r.Table([]string{"Call", "Stub alone", "Flyball", t.peer, t.best}, cells)
	}
	read := measured["read"]
	r.Chart("A fetch and its json(), over a stub", "%.1f µs", []report.Bar{
		{Label: "The stub alone", Value: read.Alone},
		{Label: "Flyball", Value: read.Flyball},
		{Label: "ky (no timeout or retries) + p-queue", Value: read.Best},
		{Label: "ky + p-queue", Value: read.Peer},
	})
	return nil
}

func cell(microseconds float64) string {
	if microseconds == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f", microseconds)
}
