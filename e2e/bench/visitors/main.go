// Command visitors times a new visitor's first search in Chromium, and one after a pause.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/crowd"
	"github.com/flyball/flyball/server/admission"
)

const (
	work, pause = 25 * time.Millisecond, time.Minute
	// firstKeyMs is how long after the page's script has run a visitor begins to type.
	firstKeyMs = 700
	// A visitor arrives every stride, so that one's page load seldom takes the CPU from another's search.
	visitors, stride = 20, time.Second
	targetMs         = 60
)

// setup is one row: a page and its server.
type setup struct {
	name               string
	flyball, admission bool

	url      string
	requests atomic.Int64
	tookMs   [2][visitors]float64 // the first searches, and those after the pause
}

func main() { report.Main("visitors", "A visitor's first search", run) }

func run(ctx context.Context, r *report.Report) error {
	s, err := stage.Start(ctx, "visitors")
	if err != nil {
		return err
	}
	defer s.Close()
	ours, silent, peer := &setup{name: "Flyball, behind the middleware", flyball: true, admission: true},
		&setup{name: "Flyball, a server that sends no level", flyball: true}, &setup{name: "300 ms + ky"}
	all := []*setup{ours, silent, peer}
	scripts := crowd.Scripts(visitors, 4*crowd.Period, 17)
	group, ctx := errgroup.WithContext(ctx)
	for _, row := range all {
		stop, err := row.serve(s.Mux)
		if err != nil {
			return err
		}
		defer stop()
		r.Progress("%s", row.name)
		for visitor, script := range scripts {
			group.Go(func() error { return row.visit(ctx, s, visitor, script) })
			time.Sleep(stride)
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}

	r.Text("Each of %d visitors opens the page in a new Chromium profile, starts typing %d ms after its script has run, and types again "+
		"%v later. The typing is that of the typists' benchmark. Page and API are on one idle server over loopback, a search takes %v of work, "+
		"and nothing is configured. Times are from the last key to its result, as median / p95 in ms.", visitors, firstKeyMs, pause, work)
	var rows [][]string
	for _, row := range all {
		rows = append(rows, []string{row.name, row.cell(0), row.cell(1), fmt.Sprintf("%.1f", float64(row.requests.Load())/(2*visitors))})
	}
	r.Table([]string{"Client and server", "First search", "After the pause", "Requests a search"}, rows)
	for i, name := range []string{"First search", "Search after the pause"} {
		p95 := ours.percentile(i, 95)
		r.Target(name+", p95", fmt.Sprintf("at most %d ms", targetMs), fmt.Sprintf("%.0f ms", p95), p95 <= targetMs)
	}
	sent, debounced := silent.requests.Load(), peer.requests.Load()
	r.Target("Requests to a server that sends no level", fmt.Sprintf("at most the debounce's %d", debounced), fmt.Sprint(sent), sent <= debounced)
	return nil
}

// serve starts a server of the site and a search.
func (row *setup) serve(site http.Handler) (stop func(), err error) {
	mux := http.NewServeMux()
	mux.Handle("/", site)
	mux.HandleFunc("/search", func(w http.ResponseWriter, r *http.Request) {
		row.requests.Add(1)
		time.Sleep(work)
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, r.URL.Query().Get("q"))
	})
	limiter, err := admission.New(admission.Config{})
	if err != nil {
		return nil, err
	}
	var handler http.Handler = mux
	if row.admission {
		handler = limiter.Middleware(mux)
	}
	server := httptest.NewServer(handler)
	row.url = server.URL
	return func() {
		server.Close()
		_ = limiter.Close()
	}, nil
}

func (row *setup) visit(ctx context.Context, s *stage.Stage, visitor int, script crowd.Script) error {
	page, err := s.Open(row.url)
	if err != nil {
		return err
	}
	defer page.Close()
	if _, err := stage.Call[any](page, "bind", row.flyball); err != nil {
		return err
	}
	for i, rest := range []time.Duration{0, pause} {
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			return ctx.Err()
		}
		var keys []float64
		for _, at := range script[i] {
			keys = append(keys, at-script[i][0]+firstKeyMs)
		}
		if row.tookMs[i][visitor], err = stage.Call[float64](page, "search", keys); err != nil {
			return err
		}
	}
	return nil
}

func (row *setup) percentile(search, percent int) float64 {
	return slices.Sorted(slices.Values(row.tookMs[search][:]))[(visitors*percent-1)/100]
}

func (row *setup) cell(search int) string {
	return fmt.Sprintf("%.0f / %.0f", row.percentile(search, 50), row.percentile(search, 95))
}
