package governor_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const seeds = 8

func TestJobsFinishAgainstAnyLimiter(t *testing.T) {
	window := func(limit int, windowMs Millis, s style) func() server {
		return func() server { return limited(fixedWindow(limit, windowMs, false), s) }
	}
	bucket := func(perSecond float64, size int, s style) func() server {
		return func() server { return limited(tokenBucket(perSecond, size), s) }
	}
	for _, c := range []struct {
		name               string
		server             func() server
		size, tabs         int
		latencyMs, idealMs Millis
		refusals           int
		slowdown           float64
	}{
		{"announced window", window(20, 2000, ietf), 200, 1, 3, 18_000, 0, 1.05},
		{"announced window, far away", window(20, 2000, ietf), 200, 1, 80, 18_000, 0, 1.15},
		{"announced window of a minute", window(100, 60_000, ietf), 500, 1, 3, 240_000, 0, 1.05},
		{"announced window of 1.3 s", window(7, 1300, ietf), 100, 1, 3, 18_200, 0, 1.3},
		{"announced reset rounded up", window(20, 2000, legacy), 200, 1, 3, 18_000, 0, 1.3},
		{"announced reset rounded down", window(20, 2000, roundedDown), 200, 1, 3, 18_000, 2, 1.15},
		{"announced bucket", bucket(10, 21, ietf), 200, 1, 3, 17_900, 0, 1.15},
		{"announced window, three tabs", window(20, 2000, ietf), 201, 3, 3, 20_000, 10, 1.2},
		{"Retry-After alone", window(20, 2000, retryAfter), 200, 1, 3, 18_000, 20, 1.35},
		{"Retry-After alone, a minute, three tabs", window(100, 60_000, retryAfter), 498, 3, 3, 240_000, 40, 1.3},
		{"hidden window", window(20, 2000, bare(429)), 200, 1, 3, 18_000, 40, 1.2},
		{"hidden window, no CORS", window(20, 2000, bare(NetworkError)), 200, 1, 40, 18_000, 40, 1.2},
		{"hidden window of a minute", window(40, 60_000, bare(NetworkError)), 200, 1, 3, 240_000, 40, 1.2},
		{"hidden window on the clock", func() server { return limited(fixedWindow(20, 2000, true), bare(429)) }, 200, 1, 3, 17_000, 40, 1.2},
		{"hidden sliding window", func() server { return limited(slidingWindow(20, 2000), bare(429)) }, 200, 1, 3, 18_000, 40, 1.2},
		{"hidden window, three tabs", window(20, 2000, bare(429)), 201, 3, 3, 20_000, 55, 1.2},
		{"nginx with burst", bucket(10, 21, bare(503)), 200, 1, 3, 17_900, 30, 1.1},
		{"nginx without burst", bucket(10, 1, bare(503)), 200, 1, 3, 19_900, 30, 1.1},
		{"nginx at 3 a second", bucket(3, 1, bare(503)), 100, 1, 40, 33_000, 30, 1.15},
		{"two connections", func() server { return connections(2, 400, 503) }, 200, 1, 3, 40_000, 15, 1.15},
		{"two slow connections", func() server { return connections(2, 3000, 429) }, 100, 1, 3, 150_000, 15, 1.15},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(seeds) {
				w := newWorld(seed, c.latencyMs, c.server())
				for i := range c.tabs {
					w.open(Config{Tab: uint32(i + 1)})
				}
				w.runFor(10)
				var calls []*result
				for i, tab := range w.tabs {
					calls = append(calls, tab.job(fmt.Sprint("/items/", i+1, "%d"), c.size/c.tabs)...)
				}
				w.run()
				succeeded, lengthMs := summary(calls)
				assert.Equal(t, c.size, succeeded)
				assert.LessOrEqual(t, w.refusals, c.refusals)
				assert.LessOrEqual(t, lengthMs/c.idealMs, c.slowdown)
				assert.InDelta(t, Never, w.tabs[0].WakeAt(), 0, "an idle governor needs no timer")
			}
		})
	}
}

func TestASequentialJobOutlastsAHiddenWindow(t *testing.T) {
	w := newWorld(1, 20, limited(fixedWindow(10, 60_000, false), bare(NetworkError)))
	tab := w.open(Config{})
	var calls []*result
	var next func()
	next = func() {
		if len(calls) < 50 {
			calls = append(calls, tab.get(fmt.Sprint("/items/", len(calls))))
			calls[len(calls)-1].then = next
		}
	}
	next()
	w.run()
	succeeded, lengthMs := summary(calls)
	assert.Equal(t, 50, succeeded)
	assert.Less(t, lengthMs, 1.25*240_000)
}

func TestSpeedsUpWhenTheLimitLifts(t *testing.T) {
	for name, servers := range map[string][2]server{
		"window ends":     {limited(fixedWindow(20, 2000, false), bare(429)), working(0)},
		"bucket ends":     {limited(tokenBucket(10, 1), bare(503)), working(0)},
		"window widens":   {limited(fixedWindow(20, 2000, false), bare(429)), limited(fixedWindow(200, 2000, false), bare(429))},
		"bucket quickens": {limited(tokenBucket(10, 1), bare(503)), limited(tokenBucket(60, 1), bare(503))},
	} {
		w := newWorld(1, 3, until(11_000, servers[0], servers[1]))
		calls := w.open(Config{}).job("/items/%d", 1000)
		w.run()
		succeeded, lengthMs := summary(calls)
		assert.Equal(t, 1000, succeeded, name)
		assert.Less(t, lengthMs, 40_000.0, "%s: the old rate would take 100 s", name)
	}
}

func TestRandomFailuresAreNotTakenForALimit(t *testing.T) {
	for seed := range uint64(seeds) {
		w := newWorld(seed, 3, func(w *world, _ string) reply {
			if w.random.Float64() < 0.2 {
				return reply{status: 503}
			}
			return reply{status: 200, workMs: 50}
		})
		calls := w.open(Config{}).job("/items/%d", 600)
		w.run()
		succeeded, lengthMs := summary(calls)
		assert.Equal(t, 600, succeeded)
		assert.Less(t, lengthMs, 4*5300.0)
	}
}

func TestHighPriorityIsNotStuckBehindAThrottledJob(t *testing.T) {
	for name, s := range map[string]style{"announced": ietf, "hidden": bare(429)} {
		w := newWorld(1, 3, limited(fixedWindow(20, 2000, false), s))
		tab := w.open(Config{})
		job := tab.job("/items/%d", 200)
		var waits []Millis
		for i := range 18 {
			w.after(300+1000*float64(i), func() {
				c := tab.get("/search", func(r *Request) { r.Priority = High })
				c.then = func() { waits = append(waits, c.endedAt-c.madeAt) }
			})
		}
		w.run()
		succeeded, lengthMs := summary(job)
		assert.Equal(t, 200, succeeded, name)
		assert.Less(t, lengthMs, 1.4*18_000, name)
		slices.Sort(waits)
		require.Len(t, waits, 18)
		assert.Less(t, waits[9], 100.0, name)
	}
}

func TestAnExplicitRateIsASlidingWindowAcrossTabs(t *testing.T) {
	for tabs := 1; tabs <= 3; tabs++ {
		w := newWorld(1, 3, limited(slidingWindow(10, 1000), bare(429)))
		var calls []*result
		for i := range tabs {
			tab := w.open(Config{RateLimit: 10, RateIntervalMs: 1000, Tab: uint32(i + 1)})
			w.runFor(10)
			calls = append(calls, tab.job("/items/%d", 60/tabs)...)
		}
		w.run()
		succeeded, lengthMs := summary(calls)
		assert.Equal(t, 60, succeeded)
		assert.Zero(t, w.refusals)
		assert.Less(t, lengthMs, 5500.0)
	}
}

func TestAQuotaOnACacheableResponseIsIgnored(t *testing.T) {
	w := newWorld(1, 3, always(200, "ratelimit:limit=5, remaining=0, reset=60\ncache-control:max-age=600"))
	calls := w.open(Config{}).job("/items/%d", 30)
	w.run()
	succeeded, lengthMs := summary(calls)
	assert.Equal(t, 30, succeeded)
	assert.Less(t, lengthMs, 100.0)
}

func TestHiddenHeadersAreWarnedOfOnce(t *testing.T) {
	for _, c := range []struct {
		style  style
		warned int
	}{{bare(429), 1}, {bare(NetworkError), 1}, {retryAfter, 0}} {
		w := newWorld(1, 3, limited(fixedWindow(20, 2000, false), c.style))
		tab := w.open(Config{})
		tab.facts = CrossOrigin
		tab.job("/items/%d", 100)
		w.run()
		assert.Equal(t, c.warned, tab.warned)
	}
}
