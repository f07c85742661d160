package lab

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/flyball/flyball/demo/internal/outcome"
)

const (
	// A typist presses 4 to 12 keys, at a pace of their own, and starts a search about every 5 seconds.
	leastKeys, mostKeys = 4, 12
	quickest, slowest   = 140 * time.Millisecond, 340 * time.Millisecond
	cycle               = 5 * time.Second
)

// typist is one of the crowd, who searches for cities.
type typist struct {
	lab        *Lab
	name, kind string
	press      client
	random     *rand.Rand
	// These count from the end of the last search.
	requests, refusals, failures atomic.Int64
}

// newTypist returns a crowd's i-th typist. Those of each kind in a mixed crowd type the same as the others.
func (l *Lab) newTypist(kind string, i int) *typist {
	name := "typist " + strconv.Itoa(i)
	if kind == mixed {
		kind, i = kinds[i%len(kinds)], i/len(kinds)
	}
	return &typist{lab: l, name: name, kind: kind, random: rand.New(rand.NewPCG(l.seed, uint64(i)))}
}

// run opens the search page, and searches until ctx ends. A search counts under the settings that held when it began.
func (t *typist) run(ctx context.Context) {
	if !sleep(ctx, t.between(0, cycle)) {
		return
	}
	t.press = clients[t.kind](ctx, t.get, t.lab.self.send(ctx, http.MethodHead, "/", http.Header{}, ""))
	pace := t.between(quickest, slowest)
	for rest := time.Duration(0); sleep(ctx, rest); {
		began, tally := time.Now(), t.lab.state.Load().tally
		took := t.search(ctx, pace)
		if ctx.Err() != nil {
			return
		}
		tally.add(t.kind, took, costs{t.requests.Swap(0), t.refusals.Swap(0), t.failures.Swap(0)})
		rest = t.between(cycle*3/4, cycle*5/4) - time.Since(began)
	}
}

// search types the start of a city's name, and returns the time from its last key to the result, or never.
func (t *typist) search(ctx context.Context, pace time.Duration) time.Duration {
	names := t.lab.config.Names
	city := []rune(names[t.random.IntN(len(names))])
	var result chan time.Duration
	for typed := range min(len(city), leastKeys+t.random.IntN(mostKeys-leastKeys+1)) {
		if typed > 0 && !sleep(ctx, t.between(pace/2, pace*3/2)) {
			return never
		}
		pressed, mine := time.Now(), make(chan time.Duration, 1)
		result = mine
		t.press("/api/search?q="+url.QueryEscape(string(city[:typed+1])), func() { mine <- time.Since(pressed) })
	}
	sleep(ctx, inTime) // Always the whole second, or early figures would count only the lucky.
	select {
	case took := <-result:
		return took
	default:
		return never
	}
}

func (t *typist) get(ctx context.Context, path string) *http.Response {
	t.requests.Add(1)
	response := t.lab.self.send(ctx, http.MethodGet, path, http.Header{clientHeader: {t.name}}, "")
	if response == nil {
		return nil
	}
	switch outcome.Of(response.StatusCode) {
	case outcome.Refused:
		t.refusals.Add(1)
	case outcome.Failed:
		t.failures.Add(1)
	}
	return response
}

func (t *typist) between(least, most time.Duration) time.Duration {
	return least + time.Duration(t.random.Int64N(int64(most-least)))
}
