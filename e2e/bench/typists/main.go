// Command typists puts crowds of people who search as they type in front of one small backend.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/report"
)

const idleTypists, idleLength = 8, 20 * time.Second

var seed = flag.Uint64("seed", 11, "of the typing and the service times")

func main() { report.Main("typists", "Typists: the whole loop", run) }

// result is one stack's row.
type result struct {
	stack
	idle    []search
	carried [2]float64 // by the backend that cannot cancel, and the one that can
}

func (r *result) idleMs() float64 { return percentile(r.idle, 50, func(search) bool { return true }) }

func run(ctx context.Context, r *report.Report) error {
	ours, usual := &result{stack: stack{debounceMs: auto, admission: true}}, &result{stack: stack{debounceMs: 300}}
	fixed := []*result{{stack: stack{debounceMs: 0}}, {stack: stack{debounceMs: 150}}, usual, {stack: stack{debounceMs: 500}}}
	all := slices.Concat([]*result{ours}, fixed, []*result{{stack: stack{debounceMs: auto}}, {stack: stack{debounceMs: 300, admission: true}}})
	warmed := &result{stack: stack{debounceMs: auto, admission: true, warm: true}}

	r.Progress("idle server")
	group, idling := errgroup.WithContext(ctx)
	for _, row := range append(all, warmed) {
		group.Go(func() (err error) {
			row.idle, err = trial{row.stack, false, idleTypists, idleLength}.play(idling)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	group, crowding := errgroup.WithContext(ctx)
	for _, row := range all {
		for i, backend := range []string{"cannot cancel", "cancels"} {
			group.Go(func() (err error) {
				row.carried[i], err = carried(crowding, row.stack, i == 1, func(p point) {
					r.Progress("%v, %s: %.1f%% of %.0f", row.stack, backend, 100*p.share, p.typists)
				})
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	describe(r, all, warmed)
	judge(r, ours, usual, fixed)
	return nil
}

func describe(r *report.Report, all []*result, warmed *result) {
	r.Text("Simulated typists in Node, each with a governor of its own from the built package or with debounce, AbortController and ky, "+
		"search a Go server over loopback in real time. They press 4 to 12 keys about 240 ms apart, at differing speeds, and search every 5 s. "+
		"The backend has %d workers and %v of work for a request, so one request for each search would carry %.0f typists. One backend cannot "+
		"cancel work that it has taken; the other drops waiting work when the caller leaves. *Idle* is the time from last key to right result "+
		"with %d typists. *Carried* is the largest crowd with 95%% of searches answered within 1 s, from trials of %v on a cold server, "+
		"less the first %v; it is good to about 5%%. Everything is on its defaults.",
		workers, service, ceiling, idleTypists, crowdLength, settle)
	if count := starved.Load(); count > 0 {
		r.Text("**The machine was short of CPU in %d trials, so the crowds are understated.**", count)
	}
	var rows [][]string
	var bars []report.Bar
	for _, row := range all {
		rows = append(rows, []string{
			row.String(), fmt.Sprintf("%.0f / %.0f", row.idleMs(), percentile(row.idle, 95, func(search) bool { return true })),
			fmt.Sprintf("%.0f", row.carried[0]), fmt.Sprintf("%.0f", row.carried[1]),
		})
		bars = append(bars, report.Bar{Label: row.String(), Value: row.carried[0]})
	}
	r.Table([]string{"Client, server", "Idle ms, median / p95", "Carried, cannot cancel", "Carried, cancels"}, rows)
	r.Chart("Typists carried by a backend that cannot cancel (more is better)", "%.0f", bars[:len(bars)-2])
	first := func(s search) bool { return s.first }
	r.Text("A typist's first search on an idle server takes a median %.0f ms with Flyball, and %.0f ms with `warm`. Until an answer has "+
		"brought the level, keys are debounced as for any other server.", percentile(all[0].idle, 50, first), percentile(warmed.idle, 50, first))
}

func judge(r *report.Report, ours, usual *result, fixed []*result) {
	atLeast := func(measure string, got, want float64) {
		r.Target(measure, fmt.Sprintf("at least %gx", want), fmt.Sprintf("%.2fx", got), got >= want)
	}
	atLeast("Idle: sooner than 300 ms + ky", usual.idleMs()/ours.idleMs(), 3)
	atLeast("Carried, cannot cancel, over 300 ms + ky", ours.carried[0]/usual.carried[0], 1.7)
	atLeast("Carried, cancels, over 300 ms + ky", ours.carried[1]/usual.carried[1], 1)
	for measure, lead := range []func(*result) float64{
		func(peer *result) float64 { return 1 - peer.idleMs()/ours.idleMs() },
		func(peer *result) float64 { return peer.carried[0]/ours.carried[0] - 1 },
		func(peer *result) float64 { return peer.carried[1]/ours.carried[1] - 1 },
	} {
		best := slices.MaxFunc(fixed, func(a, b *result) int { return cmp.Compare(lead(a), lead(b)) })
		r.Target("Best fixed debounce's lead: "+[]string{"idle", "carried, cannot cancel", "carried, cancels"}[measure], "at most 15%",
			fmt.Sprintf("%+.0f%% (%d ms)", 100*lead(best), best.debounceMs), lead(best) <= 0.15)
	}
}
