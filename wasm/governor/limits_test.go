package governor_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const seeds = 8

func TestJobsFinishAgainstAnyLimiter(t *testing.T) {
	window := func(limit, windowMs float64, s sim.Style) func() sim.Server {
		return func() sim.Server { return sim.Limited(&sim.Window{Limit: limit, Ms: windowMs}, s) }
	}
	bucket := func(perSecond, size float64, s sim.Style) func() sim.Server {
		return func() sim.Server { return sim.Limited(&sim.Bucket{PerSecond: perSecond, Burst: size}, s) }
	}
	connections := func(limit, workMs float64, status int) sim.Server {
		return sim.Limited(&sim.Connections{Limit: limit, WorkMs: workMs, Random: rand.New(rand.NewPCG(1, 2))}, sim.Bare(status))
	}
	// roundedDown announces resets that are up to a second early.
	roundedDown := func(now, waitMs Millis, quotas []sim.Quota) sim.Reply {
		r, q := sim.Bare(429)(now, waitMs, nil), quotas[0]
		r.Fields = fmt.Sprintf("ratelimit:limit=%.0f, remaining=%.0f, reset=%d", q.Limit, q.Remaining, int(q.ResetMs/1000))
		return r
	}
	for _, c := range []struct {
		name               string
		server             func() sim.Server
		size, tabs         int
		latencyMs, idealMs Millis
		refusals           int
		slowdown           float64
	}{
		{"announced window", window(20, 2000, sim.IETF), 200, 1, 3, 18_000, 0, 1.05},
		{"announced window, far away", window(20, 2000, sim.IETF), 200, 1, 80, 18_000, 0, 1.15},
		{"announced window of a minute", window(100, 60_000, sim.IETF), 500, 1, 3, 240_000, 0, 1.05},
		{"announced window of 1.3 s", window(7, 1300, sim.IETF), 100, 1, 3, 18_200, 0, 1.6},
		{"announced reset rounded up", window(20, 2000, sim.Legacy), 200, 1, 3, 18_000, 0, 1.3},
		{"announced reset rounded down", window(20, 2000, roundedDown), 200, 1, 3, 18_000, 2, 1.15},
		{"announced bucket", bucket(10, 21, sim.IETF), 200, 1, 3, 17_900, 0, 1.15},
		{"announced window, three tabs", window(20, 2000, sim.IETF), 201, 3, 3, 20_000, 10, 1.2},
		{"Retry-After alone", window(20, 2000, sim.RetryAfter), 200, 1, 3, 18_000, 20, 1.35},
		{"Retry-After alone, a minute, three tabs", window(100, 60_000, sim.RetryAfter), 498, 3, 3, 240_000, 55, 1.3},
		{"hidden window", window(20, 2000, sim.Bare(429)), 200, 1, 3, 18_000, 40, 1.2},
		{"hidden window, no CORS", window(20, 2000, sim.Bare(NetworkError)), 200, 1, 40, 18_000, 85, 1.2},
		{"hidden window of a minute", window(40, 60_000, sim.Bare(NetworkError)), 200, 1, 3, 240_000, 40, 1.2},
		{"hidden window on the clock", func() sim.Server { return sim.Limited(&sim.Window{Limit: 20, Ms: 2000, OnClock: true}, sim.Bare(429)) }, 200, 1, 3, 17_000, 40, 1.45},
		{"hidden sliding window", func() sim.Server { return sim.Limited(&sim.Log{Limit: 20, Ms: 2000}, sim.Bare(429)) }, 200, 1, 3, 18_000, 40, 1.2},
		{"hidden window, three tabs", window(20, 2000, sim.Bare(429)), 201, 3, 3, 20_000, 55, 1.2},
		{"nginx with burst", bucket(10, 21, sim.Bare(503)), 200, 1, 3, 17_900, 30, 1.1},
		{"nginx without burst", bucket(10, 1, sim.Bare(503)), 200, 1, 3, 19_900, 30, 1.25},
		{"nginx at 3 a second", bucket(3, 1, sim.Bare(503)), 100, 1, 40, 33_000, 30, 1.3},
		{"two connections", func() sim.Server { return connections(2, 400, 503) }, 200, 1, 3, 40_000, 20, 1.15},
		{"two slow connections", func() sim.Server { return connections(2, 3000, 429) }, 100, 1, 3, 150_000, 20, 1.15},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(seeds) {
				w := sim.New(seed, c.latencyMs, c.server())
				for i := range c.tabs {
					w.Open(Config{Tab: uint32(i + 1)})
				}
				w.RunFor(10)
				var calls []*sim.Call
				for i, tab := range w.Tabs {
					calls = append(calls, tab.Job(fmt.Sprint("/items/", i+1, "%d"), c.size/c.tabs)...)
				}
				w.Run()
				succeeded, lengthMs := sim.Summary(calls)
				assert.Equal(t, c.size, succeeded)
				assert.LessOrEqual(t, w.Refusals, c.refusals)
				assert.LessOrEqual(t, lengthMs/c.idealMs, c.slowdown)
				assert.InDelta(t, Never, w.Tabs[0].WakeAt(), 0, "an idle governor needs no timer")
			}
		})
	}
}

func TestSpeedsUpWhenTheLimitLifts(t *testing.T) {
	for name, servers := range map[string][2]sim.Server{
		"window ends":     {sim.Limited(&sim.Window{Limit: 20, Ms: 2000}, sim.Bare(429)), sim.Working(0)},
		"bucket ends":     {sim.Limited(&sim.Bucket{PerSecond: 10, Burst: 1}, sim.Bare(503)), sim.Working(0)},
		"window widens":   {sim.Limited(&sim.Window{Limit: 20, Ms: 2000}, sim.Bare(429)), sim.Limited(&sim.Window{Limit: 200, Ms: 2000}, sim.Bare(429))},
		"bucket quickens": {sim.Limited(&sim.Bucket{PerSecond: 10, Burst: 1}, sim.Bare(503)), sim.Limited(&sim.Bucket{PerSecond: 60, Burst: 1}, sim.Bare(503))},
	} {
		w := sim.New(1, 3, sim.Until(11_000, servers[0], servers[1]))
		calls := w.Open(Config{}).Job("/items/%d", 1000)
		w.Run()
		succeeded, lengthMs := sim.Summary(calls)
		assert.Equal(t, 1000, succeeded, name)
		assert.Less(t, lengthMs, 40_000.0, "%s: the old rate would take 100 s", name)
	}
}

func TestRandomFailuresAreNotTakenForALimit(t *testing.T) {
	for seed := range uint64(seeds) {
		w := sim.New(seed, 3, func(w *sim.World, _ string) sim.Reply {
			if w.Random.Float64() < 0.2 {
				return sim.Reply{Status: 503}
			}
			return sim.Reply{Status: 200, WorkMs: 50}
		})
		calls := w.Open(Config{}).Job("/items/%d", 600)
		w.Run()
		succeeded, lengthMs := sim.Summary(calls)
		assert.GreaterOrEqual(t, succeeded, 595, "one in 625 fails four times running")
		assert.Less(t, lengthMs, 4*5300.0)
	}
}

func TestHighPriorityIsNotStuckBehindAThrottledJob(t *testing.T) {
	for name, s := range map[string]sim.Style{"announced": sim.IETF, "hidden": sim.Bare(429)} {
		w := sim.New(1, 3, sim.Limited(&sim.Window{Limit: 20, Ms: 2000}, s))
		tab := w.Open(Config{})
		job := tab.Job("/items/%d", 200)
		var waits []Millis
		for i := range 18 {
			w.After(300+1000*float64(i), func() {
				c := tab.Get("/search", func(r *Request) { r.Priority = High })
				c.Then = func() { waits = append(waits, c.EndedAt-c.MadeAt) }
			})
		}
		w.Run()
		succeeded, lengthMs := sim.Summary(job)
		assert.Equal(t, 200, succeeded, name)
		assert.Less(t, lengthMs, 1.4*18_000, name)
		slices.Sort(waits)
		require.Len(t, waits, 18)
		assert.Less(t, waits[9], 100.0, name)
	}
}

func TestAnExplicitRateIsASlidingWindowAcrossTabs(t *testing.T) {
	for tabs := 1; tabs <= 3; tabs++ {
		w := sim.New(1, 3, sim.Limited(&sim.Log{Limit: 10, Ms: 1000}, sim.Bare(429)))
		var calls []*sim.Call
		for i := range tabs {
			tab := w.Open(Config{RateLimit: 10, RateIntervalMs: 1000, Tab: uint32(i + 1)})
			w.RunFor(10)
			calls = append(calls, tab.Job("/items/%d", 60/tabs)...)
		}
		w.Run()
		succeeded, lengthMs := sim.Summary(calls)
		assert.Equal(t, 60, succeeded)
		assert.Zero(t, w.Refusals)
		assert.Less(t, lengthMs, 5500.0)
	}
}

func TestAQuotaOnACacheableResponseIsIgnored(t *testing.T) {
	w := sim.New(1, 3, sim.Always(200, "ratelimit:limit=5, remaining=0, reset=60\ncache-control:max-age=600"))
	calls := w.Open(Config{}).Job("/items/%d", 30)
	w.Run()
	succeeded, lengthMs := sim.Summary(calls)
	assert.Equal(t, 30, succeeded)
	assert.Less(t, lengthMs, 100.0)
}

func TestHiddenHeadersAreWarnedOfOnce(t *testing.T) {
	for _, c := range []struct {
		style  sim.Style
		warned int
	}{{sim.Bare(429), 1}, {sim.Bare(NetworkError), 1}, {sim.RetryAfter, 0}} {
		w := sim.New(1, 3, sim.Limited(&sim.Window{Limit: 20, Ms: 2000}, c.style))
		tab := w.Open(Config{})
		tab.Facts = CrossOrigin
		tab.Job("/items/%d", 100)
		w.Run()
		assert.Equal(t, c.warned, tab.Warned)
	}
}
