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

// The settings, in the order of the table's columns.
const cannotCancel, cancels, newVisitors = 0, 1, 2

var settings = [...]setting{{name: "cannot cancel"}, {name: "cancels", cancels: true}, {name: "new visitors", newVisitors: true}}

// result is one stack's row.
type result struct {
	stack
	idle    []search
	carried [len(settings)]float64
}

func (r *result) idleMs() float64 { return percentile(r.idle, 50) }

func debounced(admission bool, waitsMs ...int) (rows []*result) {
	for _, ms := range waitsMs {
		rows = append(rows, &result{stack: stack{ms, admission}})
	}
	return rows
}

func run(ctx context.Context, r *report.Report) error {
	ours, onAdmission, onFailsafe := debounced(true, auto), debounced(true, 300, 400, 500), debounced(false, 0, 150, 300, 500)
	all := slices.Concat(ours, onAdmission, onFailsafe, debounced(false, auto))

	r.Progress("idle server")
	group, idling := errgroup.WithContext(ctx)
	for _, row := range all {
		group.Go(func() (err error) {
			row.idle, err = trial{row.stack, settings[cannotCancel], idleTypists, idleLength}.play(idling)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	group, crowding := errgroup.WithContext(ctx)
	for _, row := range all {
		for i, on := range settings {
			if on.newVisitors && !row.admission {
				continue
			}
			group.Go(func() (err error) {
				row.carried[i], err = carried(crowding, row.stack, on, func(p point) {
					r.Progress("%v, %s: %.1f%% of %.0f", row.stack, on.name, 100*p.share, p.typists)
				})
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	describe(r, all)
	judge(r, ours[0], onAdmission, onFailsafe)
	return nil
}

func describe(r *report.Report, all []*result) {
	r.Text("Simulated typists in Node, each with a governor of its own from the built package or with debounce, AbortController and ky, "+
		"search a Go server over loopback in real time. They press 4 to 12 keys about 240 ms apart, at differing speeds, and search every 5 s. "+
		"The backend has %d workers and %v of work for a request, so one request for each search would carry %.0f typists. One backend cannot "+
		"cancel work that it has taken; the other drops waiting work when the caller leaves. *New visitors* type the same on the first backend, "+
		"but each search is a visit of its own, which loads the page a second before. *Idle* is the time from last key to right result "+
		"with %d typists. *Carried* is the largest crowd with 95%% of searches answered within 1 s, from trials of %v on a cold server, "+
		"less the first %v; it is good to about 5%%. Everything is on its defaults.",
		workers, service, ceiling, idleTypists, crowdLength, settle)
	if count := starved.Load(); count > 0 {
		r.Text("**The machine was short of CPU in %d trials, so the crowds are understated.**", count)
	}
	var rows [][]string
	var bars []report.Bar
	for _, row := range all {
		cells := []string{row.String(), fmt.Sprintf("%.0f / %.0f", row.idleMs(), percentile(row.idle, 95)), "", "", ""}
		for i, carried := range row.carried {
			if carried > 0 {
				cells[2+i] = fmt.Sprintf("%.0f", carried)
			}
		}
		rows, bars = append(rows, cells), append(bars, report.Bar{Label: row.String(), Value: row.carried[cannotCancel]})
	}
	r.Table([]string{"Client, server", "Idle ms, median / p95", "Carried, cannot cancel", "Carried, cancels", "Carried, new visitors"}, rows)
	r.Chart("Typists carried by a backend that cannot cancel (more is better)", "%.0f", bars)
}

func judge(r *report.Report, ours *result, onAdmission, onFailsafe []*result) {
	atLeast := func(measure string, got, want float64) {
		r.Target(measure, fmt.Sprintf("at least %gx", want), fmt.Sprintf("%.2fx", got), got >= want)
	}
	usual := onFailsafe[slices.IndexFunc(onFailsafe, func(peer *result) bool { return peer.debounceMs == 300 })]
	atLeast("Idle: sooner than 300 ms + ky", usual.idleMs()/ours.idleMs(), 3)
	atLeast("Carried, cannot cancel, over 300 ms + ky on failsafe-go", ours.carried[cannotCancel]/usual.carried[cannotCancel], 1.7)
	atLeast("Carried, cancels, over 300 ms + ky on failsafe-go", ours.carried[cancels]/usual.carried[cancels], 1)

	bestLead := func(measure string, peers []*result, most float64, lead func(*result) float64) {
		best := slices.MaxFunc(peers, func(a, b *result) int { return cmp.Compare(lead(a), lead(b)) })
		r.Target("Best fixed debounce's lead "+measure, fmt.Sprintf("at most %.0f%%", 100*most),
			fmt.Sprintf("%+.0f%% (%d ms)", 100*lead(best), best.debounceMs), lead(best) <= most)
	}
	bestLead("on failsafe-go: idle", onFailsafe, 0.15, func(peer *result) float64 { return 1 - peer.idleMs()/ours.idleMs() })
	for i, on := range settings {
		lead := func(peer *result) float64 { return peer.carried[i]/ours.carried[i] - 1 }
		if !on.newVisitors {
			bestLead("on failsafe-go: carried, "+on.name, onFailsafe, 0.15, lead)
		}
		bestLead("on the same admission: carried, "+on.name, onAdmission, 0.05, lead)
	}
}
