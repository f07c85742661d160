package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/flyball/flyball/e2e/bench/report"
)

func describe(r *report.Report, cells []*cell) {
	r.Text("Each limiter's own code runs in virtual time before W workers with an unbounded queue: Poisson arrivals, lognormal " +
		"service (σ 0.5), and a 1 s deadline that it is not told. Flyball has the zero `Config`; tuned failsafe-go has a 100 ms " +
		"window and a maximum of 1,000; Gradient2 and Vegas are go-concurrency-limits. Every scenario runs with 4, 16 and 200 workers " +
		"at 2, 20 and 200 ms, for 10 s, 1 min and 5 min (200 workers: 3 s, 10 s and 1 min; at most 1.3 million arrivals), after a spell at " +
		"half load unless it is from cold. Figures include the change itself. With mixed costs one request in ten is 100 times dearer, " +
		"and the deadline is at least 50 mean service times. The crowded backend takes half as long again with twice as many " +
		"requests as workers. The peers' limits move a few slots in each window, so they do better after a longer spell: see the second row.")
	r.Text("Goodput as %% of capacity / p99 as a multiple of unloaded, each the **worst of the nine backends**; for light load, %% refused:")
	var rows [][]string
	for i, c := range cells {
		if i > 0 && c.story == cells[i-1].story {
			continue
		}
		row := []string{c.story.name}
		for contender := range contenders {
			row = append(row, show(c.story.kind, worst(cells, contender, func(other *cell) bool { return other.story == c.story })))
		}
		rows = append(rows, row)
	}
	r.Table(append([]string{"Scenario"}, names[:]...), rows)

	r.Text("Each backend at 5x:")
	rows = nil
	for _, c := range cells {
		if c.story.name == "5x" {
			row := []string{fmt.Sprintf("%d workers, %v", c.shape.Workers, c.shape.Service)}
			for _, f := range c.figures {
				row = append(row, show(overload, f))
			}
			rows = append(rows, row)
		}
	}
	r.Table(append([]string{"Backend"}, names[:]...), rows)

	var bars []report.Bar
	for contender, name := range names {
		bars = append(bars, report.Bar{Label: name, Value: 100 * worst(cells, contender, of(overload, awkward)).goodput})
	}
	r.Chart("Goodput under overload in the worst cell (more is better)", "%.0f%%", bars)
	judge(r, cells)
}

func judge(r *report.Report, cells []*cell) {
	// target holds Flyball's worst figure among the chosen cells to a bound, and names the cell.
	target := func(measure, format string, chosen func(*cell) bool, figure func(figures) float64, atLeast bool, bound float64) {
		sign, want := 1.0, "at most "
		if atLeast {
			sign, want = -1, "at least "
		}
		var at *cell
		for _, c := range cells {
			if chosen(c) && (at == nil || sign*figure(c.figures[flyball]) > sign*figure(at.figures[flyball])) {
				at = c
			}
		}
		got := figure(at.figures[flyball])
		r.Target(measure, want+fmt.Sprintf(format, bound),
			fmt.Sprintf(format+" (%s; %d workers, %v)", got, at.story.name, at.shape.Workers, at.shape.Service), sign*got <= sign*bound)
	}
	goodput := func(f figures) float64 { return 100 * f.goodput }
	p99 := func(f figures) float64 { return f.p99 }
	target("Overload: goodput", "%.1f%%", of(overload), goodput, true, 95)
	target("Overload: p99", "%.2fx", of(overload), p99, false, 2)
	target("Mixed costs or crowding: goodput", "%.1f%%", of(awkward), goodput, true, 90)
	target("Goodput lost in the worst cell (half of tuned failsafe-go's)", "%.1f%%", of(overload, awkward),
		func(f figures) float64 { return 100 - goodput(f) }, false, (100-goodput(worst(cells, failsafeTuned, of(overload, awkward))))/2)
	target("0.8x: refused", "%.2f%%", of(light), func(f figures) float64 { return 100 * f.refused }, false, 1)
	target("Capacity falls: p99", "%.2fx", func(c *cell) bool { return c.story.kind == fall && c.shape.Workers > 4 }, p99, false, 2.5)
	target("Capacity falls, 4 workers: p99", "%.2fx", func(c *cell) bool { return c.story.kind == fall && c.shape.Workers == 4 }, p99, false, 5)
	target("Capacity falls: arrival of the last request to wait longer than that", "%.2f s",
		func(c *cell) bool { return c.story.kind == fall && c.shape.Service == 20*time.Millisecond },
		func(f figures) float64 { return f.settled.Seconds() }, false, 2)
}

func of(kinds ...kind) func(*cell) bool {
	return func(c *cell) bool { return slices.Contains(kinds, c.story.kind) }
}

func worst(cells []*cell, contender int, chosen func(*cell) bool) figures {
	w := figures{goodput: 1}
	for _, c := range cells {
		if f := c.figures[contender]; chosen(c) {
			w = figures{goodput: min(w.goodput, f.goodput), p99: max(w.p99, f.p99), refused: max(w.refused, f.refused)}
		}
	}
	return w
}

func show(k kind, f figures) string {
	if k == light {
		return fmt.Sprintf("%.1f", 100*f.refused)
	}
	return fmt.Sprintf("%.0f / %.1f", 100*f.goodput, f.p99)
}
