package governor_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

// tokens is a bucket from which a call takes what it costs.
type tokens struct{ size, perMs, used, at float64 }

func (b *tokens) left(now Millis) float64 {
	b.used, b.at = max(b.used-(now-b.at)*b.perMs, 0), now
	return b.size - b.used
}

// priceOf is what the server charges for a path: very uneven, and about 1,000 on average.
func priceOf(path string) float64 {
	var n int
	_, _ = fmt.Sscanf(path, "/v1/chat?n=%d", &n)
	return [...]float64{40, 300, 60, 5000, 200, 90, 1500, 20, 2500, 290}[n*7%10]
}

// openAI limits requests and tokens at once, each by the minute.
func openAI(requests, perMinute float64) sim.Server {
	buckets := map[string]*tokens{"requests": {size: requests, perMs: requests / 60_000}, "tokens": {size: perMinute, perMs: perMinute / 60_000}}
	return func(w *sim.World, path string) sim.Reply {
		r := sim.Reply{Status: 429}
		if buckets["requests"].left(w.Now) >= 1 && buckets["tokens"].left(w.Now) >= priceOf(path) {
			r = sim.Reply{Status: 200, WorkMs: 200 + 600*w.Random.Float64()}
			buckets["requests"].used++
			buckets["tokens"].used += priceOf(path)
		}
		for unit, b := range buckets {
			r.Fields += fmt.Sprintf("x-ratelimit-limit-%s:%.0f\nx-ratelimit-remaining-%[1]s:%.0[3]f\nx-ratelimit-reset-%[1]s:%.0[4]fms\n",
				unit, b.size, math.Floor(b.left(w.Now)), b.used/b.perMs)
		}
		return r
	}
}

func TestJobsFinishAgainstRealServersLimits(t *testing.T) {
	styled := func(l sim.Limiter, status int, fields func(now Millis, q sim.Quota) string) sim.Server {
		return sim.Limited(l, func(now, waitMs Millis, quotas []sim.Quota) sim.Reply {
			r := sim.Bare(status)(now, waitMs, nil)
			r.Fields = fields(now, quotas[0])
			return r
		})
	}
	priced := func(r *Request) { r.Cost = priceOf(r.URL[len("https://api.test"):]) }
	for _, c := range []struct {
		name            string
		server          func() sim.Server
		change          func(*Request)
		calls, refusals int
		longestMs       Millis
	}{
		{"OpenAI, by requests", func() sim.Server { return openAI(100, 1e7) }, nil, 500, 0, 1.05 * 240_000},
		{"OpenAI, by tokens, with cost", func() sim.Server { return openAI(1e4, 60_000) }, priced, 200, 1, 1.1 * 140_000},
		{"OpenAI, by both", func() sim.Server { return openAI(60, 60_000) }, priced, 200, 1, 1.1 * 140_000},
		{"OpenAI, by tokens, with no cost", func() sim.Server { return openAI(1e4, 60_000) }, nil, 200, 150, 1.25 * 140_000},
		{"a slow bucket whose reset is when it is full", func() sim.Server {
			return sim.Limited(&sim.Bucket{PerSecond: 0.5, Burst: 100}, sim.IETF)
		}, nil, 1000, 2, 1.05 * 1_800_000},
		{"no burst, and resets in whole seconds", func() sim.Server {
			return sim.Limited(&sim.Bucket{PerSecond: 100, Burst: 1}, sim.IETF)
		}, nil, 5000, 60, 2.2 * 50_000},
		{"a ban", func() sim.Server {
			return sim.Limited(&sim.Ban{Limiter: &sim.Bucket{PerSecond: 10, Burst: 20}, Strikes: 10, Ms: 100_000}, sim.Bare(429))
		}, nil, 5000, 100, 5 * 500_000},
		{"GitHub's quota on cacheable answers", func() sim.Server {
			return styled(&sim.Window{Limit: 30, Ms: 10_000}, 403, func(now Millis, q sim.Quota) string {
				return sim.Legacy(now, 0, []sim.Quota{q}).Fields + "cache-control:private, max-age=60"
			})
		}, nil, 100, 0, 1.15 * 30_000},
		{"GitHub's secondary limit", func() sim.Server {
			return sim.Limited(&sim.Window{Limit: 40, Ms: 60_000}, func(now, waitMs Millis, _ []sim.Quota) sim.Reply {
				r := sim.Bare(403)(now, waitMs, nil)
				if r.Fields = fmt.Sprintf("x-ratelimit-remaining:%.0f\nx-ratelimit-reset:3000\n", 4000-now/1000); waitMs > 0 {
					r.Fields += "body:You have exceeded a secondary rate limit"
				}
				return r
			})
		}, nil, 150, 60, 1.4 * 180_000},
		{"Shopify", func() sim.Server {
			return styled(&sim.Bucket{PerSecond: 2, Burst: 40}, 429, func(_ Millis, q sim.Quota) string {
				return fmt.Sprintf("x-shopify-shop-api-call-limit:%.0f/40", 40-q.Remaining)
			})
		}, nil, 200, 0, 1.05 * 80_000},
		{"HubSpot", func() sim.Server {
			return styled(&sim.Log{Limit: 100, Ms: 10_000}, 429, func(_ Millis, q sim.Quota) string {
				return fmt.Sprintf("x-hubspot-ratelimit-max:100\nx-hubspot-ratelimit-remaining:%.0f\nx-hubspot-ratelimit-interval-milliseconds:10000", q.Remaining)
			})
		}, nil, 500, 15, 1.3 * 40_000},
		{"points that fall by 20 a call", func() sim.Server {
			return styled(&sim.Window{Limit: 50, Ms: 10_000}, 429, func(_ Millis, q sim.Quota) string {
				return fmt.Sprintf("x-ratelimit-limit:1000\nx-ratelimit-remaining:%.0f\nx-ratelimit-reset:%.0f", 20*q.Remaining, math.Ceil(q.ResetMs/1000))
			})
		}, nil, 230, 8, 1.15 * 40_000},
		{"a 429 with only a reset", func() sim.Server {
			return styled(&sim.Window{Limit: 50, Ms: 30_000}, 429, func(_ Millis, q sim.Quota) string {
				return fmt.Sprintf("x-ratelimit-reset:%.0f", math.Ceil(q.ResetMs/1000))
			})
		}, nil, 200, 50, 1.15 * 90_000},
		{"an hourly quota, sat out", func() sim.Server {
			return sim.Limited(&sim.Window{Limit: 100, Ms: 3_600_000}, sim.Legacy)
		}, func(r *Request) { r.PatienceMs = Never }, 300, 0, 1.01 * 7_200_000},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(seeds) {
				w := sim.New(seed, 20, c.server())
				calls := w.Open(Config{}).Job("/v1/chat?n=%d", c.calls, func(r *Request) {
					if c.change != nil {
						c.change(r)
					}
				})
				w.Run()
				succeeded, lengthMs := sim.Summary(calls)
				assert.Equal(t, c.calls, succeeded)
				assert.LessOrEqual(t, w.Refusals, c.refusals)
				assert.LessOrEqual(t, lengthMs, c.longestMs)
			}
		})
	}
}

func TestWhatAServerSaysOfRetrying(t *testing.T) {
	get, post, keyed := write("GET", 0), write("POST", 0), write("POST", Keyed)
	for _, c := range []struct {
		status   int
		fields   string
		kind     func(*Request)
		attempts int
	}{
		{429, "x-should-retry:false", get, 1}, {503, "stripe-should-retry:false", keyed, 1},
		{500, "x-should-retry:true", keyed, 2}, {500, "x-should-retry:true", post, 1},
		{529, "", post, 2}, {522, "", get, 2}, {522, "", post, 1},
		{409, "", keyed, 2}, {409, "", post, 1},
	} {
		w := sim.New(1, 10, sim.Until(1100, sim.Always(c.status, c.fields), sim.Working(0)))
		call := w.Open(Config{}).Get("/a", func(r *Request) {
			if c.kind(r); r.Method == "GET" {
				r.Flags = 0
			}
		})
		w.Run()
		assert.Equal(t, c.attempts, call.Attempts, "%d %s for %s", c.status, c.fields, call.Method)
	}
}

func TestOverloadedAnswersLoseNothing(t *testing.T) {
	for seed := range uint64(10 * seeds) {
		w := sim.New(seed, 20, func(w *sim.World, _ string) sim.Reply {
			if w.Random.Float64() < 0.1 {
				return sim.Reply{Status: 529}
			}
			return sim.Reply{Status: 200, WorkMs: 500}
		})
		calls := w.Open(Config{}).Job("/v1/chat?n=%d", 200, write("POST", 0))
		w.Run()
		succeeded, _ := sim.Summary(calls)
		assert.Equal(t, 200, succeeded)
	}
}

func TestDiscordsBucketsAreByChannelUnlessTheLimitIsGlobal(t *testing.T) {
	w := sim.New(1, 10, func(_ *sim.World, path string) sim.Reply {
		switch {
		case strings.HasPrefix(path, "/channels/111/"):
			return sim.Reply{Status: 429, Fields: "retry-after:600\nx-ratelimit-bucket:abc\nx-ratelimit-remaining:0\nx-ratelimit-reset-after:600"}
		case path == "/flood":
			return sim.Reply{Status: 429, Fields: "retry-after:600\nx-ratelimit-global:true"}
		}
		return sim.Reply{Status: 200, Fields: "x-ratelimit-bucket:abc\nx-ratelimit-remaining:4\nx-ratelimit-reset-after:5"}
	})
	tab := w.Open(Config{})
	tab.Job("/channels/111/messages/%d", 5)
	w.RunFor(100)
	assertServed(t, w, tab, 20, "/channels/222/messages/1")
	tab.Get("/flood")
	w.RunFor(100)
	assert.Equal(t, CodePaused, tab.Get("/channels/222/messages/2").Code)
	assert.Equal(t, CodePaused, tab.Get("/users/me", write("POST", 0)).Code)
}
