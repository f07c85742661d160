package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/loadsim"
)

const (
	slowMean = 0.2
	// A run is cut short to usualArrivals, but not under shortestRun, and is left out if that has over mostArrivals.
	usualArrivals, shortestRun, mostArrivals = 200_000, 3, 650_000
)

// shapes are the pools that a story at the given load is played on.
func shapes(load float64) (all []loadsim.Shape) {
	for _, spans := range []struct{ mean, warm, length float64 }{{0.002, 1, 6}, {0.02, 6, 20}, {slowMean, 30, 60}} {
		for _, workers := range []int{4, 16, 200} {
			s := loadsim.Shape{Workers: workers, Mean: spans.mean, Cost: loadsim.Lognormal(0.5), Length: spans.length}
			if s.Warm = min(spans.warm, usualArrivals/10/s.Capacity()); s.Mean != slowMean {
				s.Length = max(shortestRun, min(s.Length, usualArrivals/load/s.Capacity()))
			}
			if s.Length*load*s.Capacity() <= mostArrivals {
				all = append(all, s)
			}
		}
	}
	return all
}

// story is an overload, with the least goodput wanted of it on quick and on slow pools.
type story struct {
	play        func(loadsim.Shape, float64) loadsim.Service
	load        float64
	quick, slow float64
}

func stories() []story {
	type shape = loadsim.Shape
	mixed := func(service func(shape, float64) loadsim.Service) func(shape, float64) loadsim.Service {
		return func(s shape, load float64) loadsim.Service { return s.Mixed(service, load) }
	}
	return []story{
		{shape.Step, 2, 95, 90}, {shape.Cold, 2, 95, 90},
		{shape.Step, 5, 95, 90}, {shape.Cold, 5, 95, 90},
		{shape.Step, 10, 95, 82}, {shape.Cold, 10, 95, 82},
		{shape.Again, 2, 95, 95}, {shape.Again, 10, 95, 95},
		{mixed(shape.Step), 3, 90, 90}, {mixed(shape.Cold), 3, 90, 90},
		{shape.Crowded, 3, 88, 88},
		{func(s shape, load float64) loadsim.Service { return s.Resized(0.25, load) }, 0.8, 0, 0},
	}
}

// figures are goodput in percent, and p99 as a multiple of unloaded.
type figures struct{ onset, settled, p99 float64 }

func figuresOf(result loadsim.Result) figures {
	onset, settled := result.Goodput()
	return figures{100 * onset, 100 * settled, result.SettledP99()}
}

// worst is the least goodput and the highest p99 seen, and where.
type worst struct {
	figures
	onsetAt, p99At string
}

func newWorst() worst { return worst{figures: figures{math.Inf(1), math.Inf(1), 0}} }

func (w *worst) add(f figures, at string) {
	if f.onset < w.onset {
		w.onset, w.onsetAt = f.onset, at
	}
	if f.p99 > w.p99 {
		w.p99, w.p99At = f.p99, at
	}
	w.settled = min(w.settled, f.settled)
}

func (b *bench) overload() {
	others := append([]contender{unprotected}, rivals...)
	var rows [][]string
	tail := newWorst()
	for _, s := range stories() {
		quick, slow, theirs := newWorst(), newWorst(), slices.Repeat([]worst{newWorst()}, len(others))
		var name string
		for _, shape := range shapes(s.load) {
			service := s.play(shape, s.load)
			name = service.Name
			b.report.Progress("%s: %v", name, shape)
			runs := each(b, *seeds, func(i int) figures { return figuresOf(b.play(flyball, service, i)) })
			middle := figures{
				median(runs, func(f figures) float64 { return f.onset }), median(runs, func(f figures) float64 { return f.settled }),
				median(runs, func(f figures) float64 { return f.p99 }),
			}
			if shape.Mean == slowMean {
				slow.add(middle, shape.String())
			} else {
				quick.add(middle, shape.String())
			}
			if s.quick > 0 {
				tail.add(middle, name+"; "+shape.String())
			}
			for i, f := range each(b, len(others), func(i int) figures { return figuresOf(b.play(others[i], service, 0)) }) {
				theirs[i].add(f, "")
			}
		}
		row := []string{name, fmt.Sprintf("%.0f", quick.onset), fmt.Sprintf("%.0f", slow.onset),
			fmt.Sprintf("%.0f / %.1f", min(quick.settled, slow.settled), max(quick.p99, slow.p99))}
		for _, w := range theirs {
			row = append(row, fmt.Sprintf("%.0f", w.onset))
		}
		rows = append(rows, row)
		if s.quick > 0 {
			b.report.Target(name+": goodput at 2 and 20 ms, and at 200 ms", fmt.Sprintf("at least %g%%, %g%%", s.quick, s.slow),
				fmt.Sprintf("%.1f%%, %.1f%% (%s)", quick.onset, slow.onset, slow.onsetAt), quick.onset >= s.quick && slow.onset >= s.slow)
		}
	}
	b.report.Target("Settled p99", "at most 2x", fmt.Sprintf("%.2fx (%s)", tail.p99, tail.p99At), tail.p99 <= 2)
	b.report.Text("**Overload, from its onset.** One route waits for 4, 16 or 200 workers of 2, 20 or 200 ms (lognormal, σ 0.5), behind an " +
		"unbounded queue that cannot cancel. The deadline is 1 s, and no limiter is told. A run lasts 6, 20 or 60 s, after a spell at half load " +
		"unless it is from cold; the busiest last 3 s, and 200 workers of 2 ms are played only up to 2x. With mixed costs one request in ten is " +
		"100 times dearer, and the deadline is at least 50 mean service times. The crowded pool takes half as long again with twice as many " +
		"requests as workers. Each figure is goodput as %% of capacity on the **worst pool**, by its median for Flyball. *Settled* is the last " +
		"two thirds of the run, with p99 as a multiple of unloaded.")
	b.report.Table(namesOf([]string{"Overload", "Flyball, 2 and 20 ms", "200 ms", "Settled"}, others...), rows)
}

// settled gives the peers, whose limits move a few slots in each window, the time that they need.
func (b *bench) settled() {
	const load, length, counted = 2, 360, 60
	all := append([]contender{flyball}, rivals...)
	var rows [][]string
	bars := make([]report.Bar, len(all))
	for _, shape := range shapes(load) {
		if shape.Mean < 0.02 {
			continue
		}
		b.report.Progress("settling: %v", shape)
		brief := shape.Step(load)
		shape.Length = length
		long := shape.Step(load)
		long.Settled = long.Length - counted
		rows = append(rows, append([]string{shape.String()}, each(b, len(all), func(i int) string {
			f := figuresOf(b.play(all[i], long, 0))
			if bars[i].Label == "" || f.settled < bars[i].Value {
				bars[i] = report.Bar{Label: all[i].name, Value: f.settled}
			}
			return fmt.Sprintf("%.0f, %.0f / %.1f", figuresOf(b.play(all[i], brief, 0)).onset, f.settled, f.p99)
		})...))
	}
	b.report.Text("**Overload, once settled.** At %dx: goodput from the onset as above, then goodput / p99 in the sixth minute. One seed.", load)
	b.report.Table(namesOf([]string{"Pool"}, all...), rows)
	b.report.Chart("Goodput in the sixth minute of overload, on the worst pool (more is better)", "%.0f%%", bars)
}
