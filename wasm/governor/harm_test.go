package governor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

// breaking answers with a status for the paths that end in a suffix.
func breaking(status int, fields string, suffixes ...string) sim.Server {
	return func(_ *sim.World, path string) sim.Reply {
		if slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) }) {
			return sim.Reply{Status: status, Fields: fields}
		}
		return sim.Reply{Status: 200, WorkMs: 20}
	}
}

func as(credential string) func(*Request) { return func(r *Request) { r.Credential = credential } }

// assertServed makes a call, which must succeed within a time.
func assertServed(t *testing.T, w *sim.World, tab *sim.Tab, withinMs Millis, path string, changes ...func(*Request)) {
	t.Helper()
	c := tab.Get(path, changes...)
	w.RunFor(withinMs)
	assert.True(t, c.OK(), "%+v", *c)
}

func TestBrokenRequestsGetTheirOwnAnswerAndHarmNoOthers(t *testing.T) {
	for _, status := range []int{429, 502, 503, NetworkError} {
		for _, pattern := range []string{"/items/%d", "/graphql?n=%d"} {
			for _, clickAtMs := range []Millis{100, 700, 3000, 60_000} {
				w := sim.New(1, 30, breaking(status, "", "3", "4"))
				tab := w.Open(Config{})
				page := tab.Job(pattern, 20)
				w.RunFor(clickAtMs)
				assertServed(t, w, tab, 1000, fmt.Sprintf(pattern, 77))
				w.Run()
				succeeded, lengthMs := sim.Summary(page)
				assert.Equal(t, 16, succeeded)
				assert.Less(t, lengthMs, 10_000.0, "%d, with a click at %v", status, clickAtMs)
				assert.Equal(t, status, page[2].Status)
				assert.False(t, page[2].Rejected)
				assert.LessOrEqual(t, page[2].Attempts, 8)
			}
		}
	}
}

func TestEveryTenthTileBrokenDoesNotSlowTheRest(t *testing.T) {
	for _, status := range []int{429, 502, 503} {
		w := sim.New(1, 30, breaking(status, "", "0"))
		tiles := w.Open(Config{}).Job("/tiles/%d", 100)
		w.Run()
		succeeded, lengthMs := sim.Summary(slices.DeleteFunc(tiles, func(c *sim.Call) bool { return strings.HasSuffix(c.Path, "0") }))
		assert.Equal(t, 90, succeeded)
		assert.Less(t, lengthMs, 600.0, status)
	}
}

func TestABacklogForAServerThatTakesNothingSettlesInTenSeconds(t *testing.T) {
	for _, status := range []int{429, 502, 503, NetworkError} {
		for _, size := range []int{200, 1000} {
			for _, latencyMs := range []Millis{2, 300} {
				w := sim.New(1, latencyMs, sim.Always(status, ""))
				calls := w.Open(Config{}).Job("/items/%d", size, write("POST", Keyed))
				w.Run()
				_, lengthMs := sim.Summary(calls)
				assert.Less(t, lengthMs, 10_000.0)
				assert.LessOrEqual(t, len(w.Requests), 100)
				for _, c := range calls {
					assert.True(t, c.Attempts > 0 && !c.Rejected || c.Attempts == 0 && c.Code == CodeCircuitOpen, "%+v", *c)
				}
			}
		}
	}
}

func TestClicksFailQuicklyOfflineAndWorkAtOnceAfterwards(t *testing.T) {
	w := sim.New(1, 2, sim.Until(300_000, sim.Always(NetworkError, ""), sim.Working(0)))
	tab := w.Open(Config{})
	var clicks []*sim.Call
	for i := range 59 {
		clicks = append(clicks, tab.Get(fmt.Sprint("/items/", i)))
		w.RunFor(5000)
	}
	for _, c := range clicks {
		assert.True(t, c.Ended && !c.Rejected && c.TookMs() < 5000, "%+v", *c)
	}
	w.RunFor(4001)
	assertServed(t, w, tab, 20, "/items/100")
}

func TestAForbiddenRequestIsNoRefusal(t *testing.T) {
	w := sim.New(1, 10, breaking(403, "retry-after:0", "0"))
	calls := w.Open(Config{}).Job("/items/%d", 100, write("POST", 0))
	w.Run()
	_, lengthMs := sim.Summary(calls)
	assert.Less(t, lengthMs, 500.0)
	assert.Len(t, w.Requests, 100)

	left := 3
	w = sim.New(1, 10, func(*sim.World, string) sim.Reply {
		left--
		return sim.Reply{Status: []int{403, 200, 200}[left], Fields: fmt.Sprintf("x-ratelimit-remaining:%d\nx-ratelimit-reset:60", left)}
	})
	last := w.Open(Config{Concurrency: 1}).Job("/a?n=%d", 3)[2]
	w.Run()
	assert.Equal(t, []int{403, 1}, []int{last.Status, last.Attempts}, "it merely spent the last of a quota")
}

func TestAPauseBelongsToADirectionAndACredential(t *testing.T) {
	w := sim.New(1, 10, func(w *sim.World, _ string) sim.Reply {
		if c := w.Serving; c.Method == "PATCH" || c.Credential == "spent" {
			return sim.Reply{Status: 429, Fields: "retry-after:3600"}
		}
		return sim.Reply{Status: 200}
	})
	tab := w.Open(Config{})
	tab.Get("/a", write("PATCH", 0))
	tab.Get("/b", as("spent"))
	w.RunFor(100)
	assertServed(t, w, tab, 20, "/a")
	assertServed(t, w, tab, 20, "/b", as("fresh"))
	assert.Equal(t, CodePaused, tab.Get("/a", write("PATCH", 0)).Code)
	assert.Equal(t, CodePaused, tab.Get("/b", as("spent")).Code)
}

func TestCredentialsThatChangeWithEveryCallShareAWait(t *testing.T) {
	w := sim.New(1, 10, sim.Limited(&sim.Window{Limit: 20, Ms: 5000}, sim.RetryAfter))
	signature := 0
	calls := w.Open(Config{}).Job("/bucket?n=%d", 200, func(r *Request) { signature++; r.Credential = fmt.Sprint(signature) })
	w.Run()
	succeeded, lengthMs := sim.Summary(calls)
	assert.Equal(t, 200, succeeded)
	assert.Less(t, w.Refusals, 100)
	assert.Less(t, lengthMs, 1.5*45_000)
}

func TestSleepCountsTowardsAPause(t *testing.T) {
	w := sim.New(1, 10, sim.Until(1100, sim.Always(429, "retry-after:900"), sim.Working(0)))
	tab := w.Open(Config{})
	patient := tab.Get("/a", func(r *Request) { r.PatienceMs = Never })
	w.RunFor(1000)
	assert.Equal(t, CodePaused, tab.Get("/a").Code)
	tab.Event(func() { tab.Slept(8 * 3_600_000) })
	assertServed(t, w, tab, 1000, "/a")
	assert.True(t, patient.OK())
}

func TestAClickDoesNotWaitForSlowReports(t *testing.T) {
	w := sim.New(1, 10, sim.Under(sim.Working(10_000), sim.Working(490), "/reports"))
	tab := w.Open(Config{})
	tab.Job("/reports/%d", 20)
	w.RunFor(300)
	assertServed(t, w, tab, 510, "/click")
}

func TestOneFailureDoesNotSlowAJob(t *testing.T) {
	lengthMs := func(suffix string) Millis {
		failed := false
		w := sim.New(1, 10, func(_ *sim.World, path string) sim.Reply {
			if strings.HasSuffix(path, suffix) && !failed {
				failed = true
				return sim.Reply{Status: 503}
			}
			return sim.Reply{Status: 200, WorkMs: 200}
		})
		calls := w.Open(Config{}).Job("/items/%d", 2000)
		w.Run()
		succeeded, ms := sim.Summary(calls)
		assert.Equal(t, 2000, succeeded)
		return ms
	}
	for _, suffix := range []string{"/1", "/40", "/900"} {
		assert.Less(t, lengthMs(suffix), 1.1*lengthMs("none"), suffix)
	}
}

func TestACallWithNoRetriesIsNotHeldOnAGuess(t *testing.T) {
	w := sim.New(1, 10, sim.Always(503, ""))
	calls := w.Open(Config{}).Job("/items/%d", 200, func(r *Request) { r.Retries = 0 })
	w.Run()
	_, lengthMs := sim.Summary(calls)
	assert.Len(t, w.Requests, 200)
	assert.Less(t, lengthMs, 1000.0)
}

func TestAStreamOfSingleCallsWaitsForAProvenRate(t *testing.T) {
	w := sim.New(1, 10, sim.Limited(&sim.Bucket{PerSecond: 2, Burst: 1}, sim.Bare(429)))
	tab := w.Open(Config{})
	for i := range 300 {
		w.After(200*float64(i), func() { tab.Get(fmt.Sprint("/items/", i)) })
	}
	w.Run()
	succeeded, _ := sim.Summary(tab.Calls[1:])
	assert.Equal(t, 300, succeeded)
	assert.Less(t, w.Refusals, 120)
}

func TestWorkersThatAwaitEachCallAreNotSlowedByBrokenOnes(t *testing.T) {
	for _, status := range []int{429, 502, 503} {
		for _, workers := range []int{1, 4, 16} {
			w := sim.New(1, 30, breaking(status, "", "3", "7"))
			calls := w.Open(Config{}).Loop("/items/%d", 300, workers)
			w.Run()
			var good, slowest Millis
			for _, c := range *calls {
				if c.OK() {
					good += c.TookMs()
				}
				slowest = max(slowest, c.TookMs())
			}
			succeeded, _ := sim.Summary(*calls)
			assert.Equal(t, 240, succeeded)
			assert.Less(t, good/240, 1.25*50+150, "%d, %d workers", status, workers)
			assert.Less(t, slowest, 15_000.0, "%d, %d workers", status, workers)
		}
	}
}

func TestWorkersThatAwaitEachCallLearnAHiddenWindow(t *testing.T) {
	for _, workers := range []int{1, 4, 16} {
		w := sim.New(1, 30, sim.Limited(&sim.Window{Limit: 50, Ms: 30_000}, sim.Bare(429)))
		calls := w.Open(Config{}).Loop("/items/%d", 300, workers)
		w.Run()
		succeeded, lengthMs := sim.Summary(*calls)
		assert.GreaterOrEqual(t, succeeded, map[int]int{1: 285, 4: 300, 16: 300}[workers], "one worker's calls are each made by itself")
		assert.Less(t, lengthMs, 1.5*150_000, workers)
	}
}
