package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go/failsafehttp"

	"github.com/flyball/flyball/e2e/bench/internal/peers"
	"github.com/flyball/flyball/e2e/internal/crowd"
	"github.com/flyball/flyball/server/admission"
)

const (
	workers = 2
	service = 25 * time.Millisecond
	// auto stands for the Flyball package where a stack has a debounce.
	auto = -1
)

// starved counts the trials in which over 2% of keys were late.
var starved atomic.Int64

// stack is a client and a server.
type stack struct {
	debounceMs int
	admission  bool // else failsafe-go
}

func (s stack) String() string {
	client, server := fmt.Sprintf("%d ms + ky", s.debounceMs), "failsafe-go"
	if s.debounceMs == auto {
		client = "Flyball"
	}
	if s.admission {
		server = "admission"
	}
	return client + ", " + server
}

// trial is one crowd against one fresh server.
type trial struct {
	stack
	setting
	typists int
	length  time.Duration
}

// setting is what a stack is tried on.
type setting struct {
	name string
	// cancels means that the backend drops waiting work when its caller leaves.
	cancels bool
	// newVisitors means that each search is made on a page that has just been loaded.
	newVisitors bool
}

// search is one search's outcome.
type search struct {
	lastKey time.Duration
	tookMs  float64 // infinite if no result came in time
}

func (t trial) play(ctx context.Context) ([]search, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var handler http.Handler = crowd.NewBackend(ctx, workers, service, t.cancels, *seed)
	if t.admission {
		limiter, err := admission.New(admission.Config{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return nil, err
		}
		defer limiter.Close()
		handler = limiter.Middleware(handler)
	} else {
		handler = failsafehttp.NewHandler(handler, peers.Failsafe[*http.Response]())
	}
	server := httptest.NewServer(handler)
	defer server.Close()
	defer cancel() // Before the server waits for its backlog.

	scripts := crowd.Scripts(t.typists, t.length, *seed)
	job, err := json.Marshal(map[string]any{
		"origin": server.URL, "scripts": scripts, "debounceMs": t.debounceMs, "newVisitors": t.newVisitors, "patienceMs": crowd.Patience.Milliseconds(),
		"lengthMs": t.length.Milliseconds(),
	})
	if err != nil {
		return nil, err
	}
	node := exec.CommandContext(ctx, "node", "typists/crowd.js")
	node.Stdin, node.Stderr = bytes.NewReader(job), os.Stderr
	out, err := node.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w", t.stack, err)
	}
	var played struct {
		Times [][]*float64
		Late  float64
	}
	if err := json.Unmarshal(out, &played); err != nil {
		return nil, err
	}
	if played.Late > 0.02 {
		starved.Add(1)
	}
	times := played.Times
	var searches []search
	for typist, script := range scripts {
		for i, keys := range script[:len(times[typist])] {
			s := search{lastKey: time.Duration(keys[len(keys)-1] * 1e6), tookMs: math.Inf(1)}
			if took := times[typist][i]; took != nil {
				s.tookMs = *took
			}
			searches = append(searches, s)
		}
	}
	if !slices.ContainsFunc(searches, func(s search) bool { return s.lastKey >= settle }) {
		return nil, fmt.Errorf("%v: the typists did not get to type; is the machine busy?", t.stack)
	}
	return searches, nil
}

// percentile is that of the time to a result.
func percentile(searches []search, percent int) float64 {
	var times []float64
	for _, s := range searches {
		times = append(times, s.tookMs)
	}
	slices.Sort(times)
	return times[len(times)*percent/100]
}
