// Command streams measures streamed responses against a cap on open streams, a download through a counted stream,
// and the steering of a long queue.
package main

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

const (
	streamCap, calls = 5, 200
	chunks, chunkGap = 10, 100 * time.Millisecond
	downloadBytes    = 256 << 20
	rounds           = 5
)

func main() { report.Main("streams", "Streams and steering", run) }

// capped refuses a request while streamCap are open.
type capped struct{ open, refused atomic.Int32 }

func (c *capped) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer c.open.Add(-1)
	if c.open.Add(1) > streamCap {
		if c.refused.Add(1); r.URL.Query().Has("stated") {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for range chunks {
		fmt.Fprint(w, "data: word\n\n")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(chunkGap)
	}
}

func download(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	block := make([]byte, 1<<20)
	for range downloadBytes / len(block) {
		_, _ = w.Write(block)
	}
}

func run(ctx context.Context, r *report.Report) error {
	s, err := stage.Start(ctx, "streams")
	if err != nil {
		return err
	}
	defer s.Close()
	server := &capped{}
	s.Mux.Handle("/chat", server)
	s.Mux.HandleFunc("/download", download)
	for _, part := range []func() error{
		func() error { return againstACap(s, r, server) },
		func() error { return downloading(s, r) },
		func() error { return steering(s, r) },
	} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func againstACap(s *stage.Stage, r *report.Report, server *capped) error {
	ideal := (calls / streamCap * chunks * chunkGap).Seconds()
	var rows [][]string
	for _, row := range []struct {
		label, client, path string
		mostRefused         int32
	}{
		{"`concurrency: 5`", "five", "/chat", 0},
		{"Nothing set; a bare 429", "default", "/chat", 10},
		{"Nothing set; `Retry-After: 1`", "default", "/chat?stated", 10},
		{"`p-limit(5)` around `fetch`", "limited", "/chat", -1},
	} {
		r.Progress("%s", row.label)
		server.refused.Store(0)
		got, err := stage.Once[struct{ Done, Seconds float64 }](s, s.H2, "chat", row.client, row.path, calls)
		if err != nil {
			return err
		}
		refused, times := server.refused.Load(), got.Seconds/ideal
		rows = append(rows, []string{row.label, fmt.Sprint(got.Done), fmt.Sprint(refused), fmt.Sprintf("%.2f x", times)})
		if row.mostRefused >= 0 {
			r.Target(row.label, fmt.Sprintf("at most %d refusals, and 1.2 x ideal", row.mostRefused), fmt.Sprintf("%d, %.2f x", refused, times),
				got.Done == calls && refused <= row.mostRefused && times <= 1.2)
		}
	}
	r.Text("%d POSTs at once, in Chromium over HTTP/2. Each answer is a stream of %v, and the server refuses a request while %d are open.",
		calls, chunks*chunkGap, streamCap)
	r.Table([]string{"Client", "Completed", "Refusals", "Time over ideal"}, rows)
	return nil
}

func downloading(s *stage.Stage, r *report.Report) error {
	least := map[string]float64{"fetch": math.Inf(1), "five": math.Inf(1)}
	origin := s.Listen(false)
	for range rounds {
		for client, sofar := range least {
			ms, err := stage.Once[float64](s, origin, "download", client)
			if err != nil {
				return err
			}
			least[client] = min(sofar, ms)
		}
	}
	r.Text("A download of %d MiB over HTTP/1.1, read through `body`, takes %.0f ms with `fetch` and %.0f ms under `concurrency`: the least of %d.",
		downloadBytes>>20, least["fetch"], least["five"], rounds)
	speed := least["fetch"] / least["five"]
	r.Target("Speed of a counted download", "at least 0.9 x `fetch`", fmt.Sprintf("%.2f x", speed), speed >= 0.9)
	return nil
}

func steering(s *stage.Stage, r *report.Report) error {
	type micros struct{ Prioritize, Pause, Peer float64 }
	var rows [][]string
	var taken []micros
	for _, size := range [][2]int{{20, 500}, {20, 50_000}, {2000, 50_000}} {
		got, err := stage.Once[micros](s, s.H2, "steer", size[0], size[1])
		if err != nil {
			return err
		}
		taken = append(taken, got)
		rows = append(rows, []string{
			fmt.Sprintf("%d of %d", size[0], size[1]), fmt.Sprintf("%.1f", got.Prioritize), fmt.Sprintf("%.1f", got.Pause), fmt.Sprintf("%.0f", got.Peer),
		})
	}
	r.Text("Microseconds for one order to a group of waiting calls. p-queue has no groups, so it is told of each call.")
	r.Table([]string{"Group", "`prioritize`", "`pause` or `resume`", "p-queue's `setPriority`"}, rows)
	raise, pause := taken[1].Prioritize/taken[0].Prioritize, taken[1].Pause/taken[0].Pause
	r.Target("Prioritizing and pausing a group, in a queue 100 times as long", "at most 1.5 x", fmt.Sprintf("%.2f x, %.2f x", raise, pause), max(raise, pause) <= 1.5)
	return nil
}
