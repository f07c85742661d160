// Command scale measures the governor under large backlogs, long lives and big transfers.
package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

const downloadBytes = 200_000_000

func main() { report.Main("scale", "Scale in the browser", run) }

func run(ctx context.Context, r *report.Report) error {
	s, err := stage.Start(ctx, "scale")
	if err != nil {
		return err
	}
	defer s.Close()
	s.Mux.HandleFunc("/download", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Length", strconv.Itoa(downloadBytes))
		chunk := make([]byte, downloadBytes/200)
		for range 200 {
			_, _ = w.Write(chunk)
		}
	})
	s.Mux.HandleFunc("/slow/", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(100 * time.Millisecond)
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprint(w, "{}")
	})
	for _, measure := range []func(*stage.Stage, *report.Report) error{growth, longTasks, memory, download, reads} {
		if err := measure(s, r); err != nil {
			return err
		}
	}
	return nil
}

func growth(s *stage.Stage, r *report.Report) error {
	type shape map[string]any
	var rows [][]string
	for _, row := range []struct {
		label        string
		small, large shape
	}{
		{"100,000 waiting", shape{"size": 100}, shape{"size": 100_000}},
		{"1,000 origins", shape{"size": 4000, "origins": 100}, shape{"size": 4000, "origins": 1000}},
		{"10,000 paths and keys", shape{"size": 100, "keyed": true}, shape{"size": 10_000, "keyed": true}},
	} {
		r.Progress("calls and cancels with %s", row.label)
		got, err := stage.Once[[2]struct{ Call, Cancel float64 }](s, s.URL, "growth", []shape{row.small, row.large})
		if err != nil {
			return err
		}
		pair := func(small, large float64) string { return fmt.Sprintf("%.1f, %.1f", small, large) }
		rows = append(rows, []string{row.label, pair(got[0].Call, got[1].Call), pair(got[0].Cancel, got[1].Cancel)})
		call, cancel := got[1].Call/got[0].Call, got[1].Cancel/got[0].Cancel
		r.Target("A call, and a cancel, with "+row.label, "at most 1.5 x with 100", fmt.Sprintf("%.2f x, %.2f x", call, cancel), max(call, cancel) <= 1.5)
	}
	r.Text("In Chromium, over a stub `fetch`, with the backlog kept at a steady size. A call is one answered and one made; a cancel " +
		"is of a waiting call picked at random. Figures are microseconds, the least of 12 rounds in which the two sizes take turns.")
	r.Table([]string{"With", "A call: at 100, at this size", "A cancel: at 100, at this size"}, rows)
	return nil
}

func longTasks(s *stage.Stage, r *report.Report) error {
	var rows [][]string
	for _, row := range [][2]string{
		{"app", "a job of 1,000 with a refusal, while typing and saving"},
		{"atStart", "a job of 1,000 made in one task as the page starts, with the core's arrival"},
		{"stored", "opening and replaying an outbox of 1,000 entries"},
		{"brimming", "the same with 9,000"},
		{"full", "filling the default queue of 10,000, and working on it"},
		{"huge", "the same with 100,000"},
		{"refused", "an hour's pause that rejects 10,000 calls"},
		{"closed", "`close()` with 10,000 waiting"},
	} {
		r.Progress("tasks during %s", row[1])
		page, err := s.Open(s.URL)
		if err != nil {
			return err
		}
		tasks, err := page.Tasks(func() error {
			_, err := stage.Call[any](page, "workload", row[0])
			return err
		})
		page.Close()
		if err != nil {
			return err
		}
		count, longest := len(tasks), slices.Max(tasks)
		over := len(slices.DeleteFunc(tasks, func(ms float64) bool { return ms <= 8 }))
		rows = append(rows, []string{row[1], strconv.Itoa(count), strconv.Itoa(over), fmt.Sprintf("%.1f ms", longest)})
		r.Target("Longest task: "+row[1], "at most 8 ms", fmt.Sprintf("%.1f ms", longest), over == 0)
	}
	r.Text("Main-thread tasks are from Chromium's trace, in processor time, and include garbage collection, the stub and the " +
		"app's own handlers. The app makes 50 calls in a task.")
	r.Table([]string{"During", "Tasks", "Over 8 ms", "Longest"}, rows)
	return nil
}

func memory(s *stage.Stage, r *report.Report) error {
	r.Progress("a million calls")
	got, err := stage.Once[struct{ EarlyMB, LateMB, ModuleMB float64 }](s, s.URL, "million")
	if err != nil {
		return err
	}
	r.Target("Module memory after a million calls with ever-new keys and paths", "at most 16 MB", fmt.Sprintf("%.1f MB", got.ModuleMB), got.ModuleMB <= 16)
	r.Target("JS heap, collected, from call 100,000 to the last", "flat (within 1 MB)", fmt.Sprintf("%.1f to %.1f MB", got.EarlyMB, got.LateMB), got.LateMB-got.EarlyMB <= 1)
	timers, err := stage.Once[int](s, s.URL, "idleTimers")
	r.Target("Timers of an idle governor", "none", strconv.Itoa(timers), timers == 0)
	return err
}

func download(s *stage.Stage, r *report.Report) error {
	r.Progress("a 200 MB download")
	got, err := stage.Once[struct{ Bare, Flyball, GrownMB float64 }](s, s.URL, "download", 10)
	if err != nil {
		return err
	}
	ratio := got.Flyball / got.Bare
	r.Target("A 200 MB download as a stream, best of 10", "at least 0.95 x bare `fetch`", fmt.Sprintf("%.2f x (%.0f and %.0f MB/s)", ratio, got.Flyball, got.Bare), ratio >= 0.95)
	r.Target("Heap growth during it", "flat (within 8 MB)", fmt.Sprintf("%.1f MB", got.GrownMB), got.GrownMB <= 8)
	return nil
}

func reads(s *stage.Stage, r *report.Report) error {
	r.Progress("300 reads over HTTP/2")
	var seconds [4]float64
	for i, run := range [][2]string{{"peer", s.H2}, {"bare", s.H2}, {"flyball", s.H2}, {"flyball", s.Listen(true)}} {
		var err error
		if seconds[i], err = stage.Once[float64](s, s.H2, "reads", run[0], run[1]); err != nil {
			return err
		}
	}
	r.Chart("300 reads of 100 ms over HTTP/2", "%.2f s", []report.Bar{
		{Label: "Bare fetch, with no limit", Value: seconds[1]},
		{Label: "Flyball", Value: seconds[2]},
		{Label: "Flyball, cross-origin (protocol hidden)", Value: seconds[3]},
		{Label: "p-limit(6)", Value: seconds[0]},
	})
	for i, where := range []string{"", ", cross-origin"} {
		ratio := seconds[0] / seconds[2+i]
		r.Target("300 reads of 100 ms over HTTP/2"+where, "at least 2 x as fast as `p-limit(6)`", fmt.Sprintf("%.1f x", ratio), ratio >= 2)
	}
	return nil
}
