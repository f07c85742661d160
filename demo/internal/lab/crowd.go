package lab

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A typist presses 4 to 12 keys, at a pace of their own, and starts a search about every 5 seconds.
	leastKeys, mostKeys = 4, 12
	quickest, slowest   = 140 * time.Millisecond, 340 * time.Millisecond
	cycle               = 5 * time.Second
	// inTime is how soon after the last key a result has to come to count as an answer.
	inTime = time.Second
)

// tally counts what one crowd has done.
type tally struct {
	requests, refusals atomic.Int64
	mu                 sync.Mutex
	searches, answered int64
}

func (t *tally) searched(answered bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.searches++
	if answered {
		t.answered++
	}
}

func (t *tally) read() map[string]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return map[string]int64{"searches": t.searches, "answered": t.answered, "refusals": t.refusals.Load(), "requests": t.requests.Load()}
}

type crowd struct {
	self      *self
	tally     *tally
	names     []string
	newClient func(context.Context, fetch) client
}

// typist searches for cities until ctx ends.
func (c *crowd) typist(ctx context.Context, i int) {
	name := "typist " + strconv.Itoa(i)
	press := c.newClient(ctx, func(ctx context.Context, path string) *http.Response {
		c.tally.requests.Add(1)
		response := c.self.send(ctx, http.MethodGet, path, http.Header{clientHeader: {name}}, "")
		if response != nil && (response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable) {
			c.tally.refusals.Add(1)
		}
		return response
	})
	pace := quickest + rand.N(slowest-quickest)

	for rest := rand.N(cycle); sleep(ctx, rest); {
		began := time.Now()
		city := []rune(c.names[rand.N(len(c.names))])
		keys := min(len(city), leastKeys+rand.N(mostKeys-leastKeys+1))
		var result chan struct{}
		for typed := 1; typed <= keys; typed++ {
			if typed > 1 && !sleep(ctx, pace/2+rand.N(pace)) {
				return
			}
			mine := make(chan struct{})
			result = mine
			press("/api/search?q="+url.QueryEscape(string(city[:typed])), func() { close(mine) })
		}
		// The verdict always takes the whole second, or early figures would count only the lucky.
		if !sleep(ctx, inTime) {
			return
		}
		select {
		case <-result:
			c.tally.searched(true)
		default:
			c.tally.searched(false)
		}
		rest = cycle*3/4 + rand.N(cycle/2) - time.Since(began)
	}
}
