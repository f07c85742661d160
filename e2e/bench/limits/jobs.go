package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
)

// job is one row: a bulk of GETs against one kind of server.
type job struct {
	label  string
	server limiter
	calls  int
	tabs   int
	// cold makes the governor with the first call, and does not wait for its core.
	cold bool
	// interactive adds a high-priority call each second.
	interactive bool
	// The targets. A row without them shows that the others were not tuned to.
	maxRefusals int
	maxTimes    float64
}

type result struct {
	Completed, Refusals int
	Seconds             float64
	HighMs              []float64
}

func (r result) String() string {
	return fmt.Sprintf("%d / %d / %.1f", r.Completed, r.Refusals, r.Seconds)
}

// trial is one client's go at a job, with a server and a browser profile to itself.
type trial struct {
	job    job
	origin string
	pages  []*stage.Page
	stop   func()
}

func (j job) options() map[string]bool {
	return map[string]bool{"cold": j.cold, "interactive": j.interactive}
}

// prepare does everything that is not timed. The trial must be closed even after an error.
func (t *trial) prepare(ctx context.Context, s *stage.Stage, client string) (err error) {
	if t.origin, t.stop, err = t.job.server.start(ctx, s.URL); err != nil {
		return err
	}
	url := t.origin
	if e, ok := t.job.server.(express); ok && e.CrossOrigin != "" {
		url = s.URL
	}
	for open := s.Open; len(t.pages) < max(1, t.job.tabs); open = t.pages[0].Sibling {
		page, err := open(url)
		if err != nil {
			return err
		}
		t.pages = append(t.pages, page)
		if _, err := stage.Call[any](page, "prepare", client, t.job.options()); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) run() (total result, err error) {
	var tabs errgroup.Group
	var mu sync.Mutex
	for i, page := range t.pages {
		first, next := i*t.job.calls/len(t.pages), (i+1)*t.job.calls/len(t.pages)
		tabs.Go(func() error {
			got, err := stage.Call[result](page, "job", t.origin, first, next-first, t.job.options())
			mu.Lock()
			defer mu.Unlock()
			total = result{total.Completed + got.Completed, total.Refusals + got.Refusals, max(total.Seconds, got.Seconds), got.HighMs}
			return err
		})
	}
	err = tabs.Wait()
	return total, err
}

func (t *trial) close() {
	for _, page := range t.pages {
		page.Close()
	}
	if t.stop != nil {
		t.stop()
	}
}

var clients = [...]string{"flyball", "defaults", "tuned"}

// runWave runs every client on each of these jobs at the same time. They mostly wait, so they hardly compete.
func runWave(ctx context.Context, s *stage.Stage, jobs []job) ([][len(clients)]result, error) {
	var trials []*trial
	var preparing, running errgroup.Group
	preparing.SetLimit(3)
	for _, j := range jobs {
		for _, client := range clients {
			t := &trial{job: j}
			defer t.close()
			trials = append(trials, t)
			preparing.Go(func() error { return t.prepare(ctx, s, client) })
		}
	}
	if err := preparing.Wait(); err != nil {
		return nil, err
	}
	results := make([][len(clients)]result, len(jobs))
	for i, t := range trials {
		running.Go(func() (err error) {
			results[i/len(clients)][i%len(clients)], err = t.run()
			return err
		})
		time.Sleep(stagger)
	}
	return results, running.Wait()
}

// stagger keeps the trials' windows from opening in the same instant, when they would compete for the processor.
const stagger = 190 * time.Millisecond
