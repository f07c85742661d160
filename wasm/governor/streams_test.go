package governor_test

import (
	"fmt"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

// streamed has a server send its headers after headersMs, and take the rest of its time over the body.
func streamed(serve sim.Server, headersMs Millis) sim.Server {
	return func(w *sim.World, path string) sim.Reply {
		r := serve(w, path)
		if r.Status == 200 {
			r.WorkMs, r.BodyMs = headersMs, r.WorkMs-headersMs
		}
		return r
	}
}

func TestACapOnStreamsIsLearned(t *testing.T) {
	for _, streamMs := range []Millis{1000, 8000} {
		for name, style := range map[string]sim.Style{"bare": sim.Bare(429), "stated": sim.RetryAfter} {
			for seed := range uint64(10) {
				w := sim.New(seed, 10, nil)
				w.Serve = streamed(sim.Limited(&sim.Connections{Limit: 5, WorkMs: streamMs, Random: w.Random}, style), streamMs/10*float64(seed%2))
				succeeded, tookMs := sim.Summary(runJob(w, 200))
				cell := fmt.Sprint(streamMs, name, seed)
				assert.Equal(t, 200, succeeded, cell)
				assert.LessOrEqual(t, w.Refusals, 10, cell)
				assert.Less(t, tookMs, 1.2*200/5*streamMs, cell)
			}
		}
	}
}

func TestTheEndOfAStreamIsTriedAtOnce(t *testing.T) {
	for seed := range uint64(10) {
		w := sim.New(seed, 10, nil)
		w.Serve = streamed(sim.Limited(&sim.Connections{Limit: 5, WorkMs: 200, Random: w.Random}, sim.Bare(429)), 0)
		_, tookMs := sim.Summary(runJob(w, 100))
		assert.Less(t, tookMs, 1.3*100/5*210)
	}
}

func runJob(w *sim.World, size int) []*sim.Call {
	calls := w.Open(Config{}).Job("/chat?%d", size, write("POST", 0))
	w.Run()
	return calls
}

func TestStreamsOnAHealthyServerGoAsWithFetch(t *testing.T) {
	for _, size := range []int{20, 200} {
		w := sim.New(1, 20, streamed(sim.Working(10_000), 0))
		_, tookMs := sim.Summary(runJob(w, size))
		assert.Less(t, tookMs, 10_500.0)
	}
}

func TestARateIsNotTakenForACapOnStreams(t *testing.T) {
	for _, streamMs := range []Millis{50, 1000, 8000} {
		for name, style := range map[string]sim.Style{"bare": sim.Bare(429), "stated": sim.RetryAfter} {
			for seed := range uint64(5) {
				limited := sim.Limited(&sim.Window{Limit: 20, Ms: 2000}, style)
				w := sim.New(seed, 20, func(w *sim.World, path string) sim.Reply {
					r := limited(w, path)
					if r.Status == 200 {
						r.BodyMs = streamMs
					}
					return r
				})
				succeeded, tookMs := sim.Summary(runJob(w, 400))
				assert.Equal(t, 400, succeeded)
				assert.Less(t, w.Refusals, 130, fmt.Sprint(streamMs, name, seed))
				assert.Less(t, tookMs, 1.4*(400/20*2000+streamMs), fmt.Sprint(streamMs, name, seed))
			}
		}
	}
}

func TestEventStreamsStarveNothing(t *testing.T) {
	w := sim.New(1, 10, sim.Under(streamed(sim.Working(hourMs), 0), sim.Limited(&sim.Window{Limit: 50, Ms: 1000}, sim.Bare(429)), "/events"))
	tab := w.Open(Config{})
	tab.Job("/events/%d", 20)
	w.RunFor(1000)
	calls := tab.Job("/items/%d", 300)
	w.RunFor(10_000)
	succeeded, _ := sim.Summary(calls)
	assert.Equal(t, 300, succeeded)
}

func TestAnOpenStreamIsNoSignOfANestedCall(t *testing.T) {
	w := sim.New(1, 10, streamed(sim.Working(60_000), 0))
	tab := w.Open(Config{Concurrency: 1})
	tab.Get("/events")
	other := tab.Get("/other", func(r *Request) { r.Flags |= MayBeNested })
	w.RunFor(30_000)
	assert.Zero(t, other.Attempts)
}
