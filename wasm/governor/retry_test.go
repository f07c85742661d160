package governor_test

import (
	"slices"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(method string, flags Flags) func(*Request) {
	return func(r *Request) { r.Method, r.Flags = method, r.Flags|Write|flags }
}

func TestWhatIsRetried(t *testing.T) {
	read, put, post, keyed := func(*Request) {}, write("PUT", Ordered), write("POST", 0), write("POST", Keyed)
	for _, c := range []struct {
		status int
		fields string
		facts  Facts
		// attempts by a read, a PUT, a keyed POST and a plain POST
		attempts [4]int
	}{
		{429, "", 0, [4]int{4, 4, 4, 4}},
		{429, "retry-after:0", 0, [4]int{4, 4, 4, 4}},
		{429, "retry-after:1", Redirected, [4]int{4, 4, 4, 1}},
		{429, "retry-after:121", 0, [4]int{1, 1, 1, 1}},
		{429, "retry-after:2147484", 0, [4]int{1, 1, 1, 1}},
		{403, "retry-after:1", 0, [4]int{4, 4, 4, 4}},
		{403, "x-ratelimit-remaining:0\nx-ratelimit-reset:1", 0, [4]int{4, 4, 4, 4}},
		{403, "x-ratelimit-remaining:9", 0, [4]int{1, 1, 1, 1}},
		{408, "", 0, [4]int{4, 4, 4, 1}},
		{502, "", 0, [4]int{4, 4, 4, 1}},
		{503, "", 0, [4]int{4, 4, 4, 1}},
		{504, "", 0, [4]int{4, 4, 4, 1}},
		{NetworkError, "", 0, [4]int{4, 4, 4, 1}},
		{409, "retry-after:1", 0, [4]int{1, 1, 4, 1}},
		{409, "", 0, [4]int{1, 1, 4, 1}},
		{403, "retry-after:0", 0, [4]int{1, 1, 1, 1}},
		{403, "x-ratelimit-remaining:9\nbody:You have exceeded a secondary rate limit", 0, [4]int{4, 4, 4, 4}},
		{529, "", 0, [4]int{4, 4, 4, 4}},
		{520, "", 0, [4]int{4, 4, 4, 1}},
		{524, "", 0, [4]int{4, 4, 4, 1}},
		{525, "", 0, [4]int{1, 1, 1, 1}},
		{429, "x-should-retry:false", 0, [4]int{1, 1, 1, 1}},
		{503, "Stripe-Should-Retry: False", RetryAsked, [4]int{1, 1, 1, 1}},
		{500, "x-should-retry:true", 0, [4]int{4, 4, 4, 1}},
		{429, "stripe-should-retry:true", 0, [4]int{4, 4, 4, 4}},
		{200, "x-should-retry:true", 0, [4]int{1, 1, 1, 1}},
		{201, "", RetryAsked, [4]int{4, 1, 1, 1}},
		{0, "", RetryAsked, [4]int{4, 1, 1, 1}},
		{200, "", Refusal, [4]int{4, 4, 4, 4}},
		{500, "retry-after:1", 0, [4]int{1, 1, 1, 1}},
		{Threw, "", 0, [4]int{1, 1, 1, 1}},
		{500, "", RetryAsked, [4]int{4, 4, 4, 4}},
		{429, "", RetryDenied, [4]int{1, 1, 1, 1}},
	} {
		for i, kind := range []func(*Request){read, put, keyed, post, write("PUT", OneShot)} {
			w := sim.New(1, 10, sim.Always(c.status, c.fields))
			tab := w.Open(Config{})
			tab.Facts = c.facts
			call := tab.Get("/a", kind)
			w.Run()
			want := 1
			if i < len(c.attempts) {
				want = c.attempts[i]
			}
			assert.Equal(t, want, call.Attempts, "%+v, kind %d", c, i)
			assert.True(t, call.Ended && !call.Rejected, "the caller gets the last outcome: %+v", c)
		}
	}
}

func TestBackoffDoublesAndJitterOnlyAdds(t *testing.T) {
	for seed := range uint64(20) {
		w := sim.New(seed, 0, sim.Always(502, ""))
		w.Open(Config{}).Get("/a")
		w.Run()
		times := w.SentTo("/a")
		for i, backoffMs := range []Millis{300, 600, 1200} {
			assert.InDelta(t, 1.25*backoffMs, times[i+1]-times[i], 0.25*backoffMs+2)
			assert.GreaterOrEqual(t, times[i+1]-times[i], backoffMs)
		}
	}
}

func TestAPauseIsNeverShortened(t *testing.T) {
	waits := []string{"retry-after:5", "retry-after:1"}
	w := sim.New(1, 0, func(*sim.World, string) sim.Reply {
		if len(waits) == 0 {
			return sim.Reply{Status: 200, WorkMs: 10}
		}
		fields := waits[0]
		waits = waits[1:]
		return sim.Reply{Status: 429, Fields: fields}
	})
	calls := w.Open(Config{Concurrency: 2}).Job("/a?n=%d", 100)
	w.Run()
	succeeded, _ := sim.Summary(calls)
	assert.Equal(t, 100, succeeded)
	assert.GreaterOrEqual(t, w.Requests[2].At-w.Requests[0].At, 5000.0)
	assert.Greater(t, w.Requests[3].At, w.Requests[2].At, "one goes first")
}

func TestAWaitPastTheTimeoutIsHandedOverAtOnce(t *testing.T) {
	w := sim.New(1, 10, sim.Always(429, "retry-after:5"))
	tab := w.Open(Config{Concurrency: 1})
	hurried := func(r *Request) { r.TimeoutMs = 2000 }
	refused, sibling := tab.Get("/a", hurried), tab.Get("/a", hurried)
	w.RunFor(20)
	assert.True(t, refused.Ended && !refused.Rejected)
	assert.Equal(t, CodePaused, sibling.Code)
}

func TestClientsToldTheSameWaitComeBackSpreadOut(t *testing.T) {
	w := sim.New(1, 0, sim.Until(1001, sim.Always(429, "retry-after:4"), sim.Working(0)))
	for range 50 {
		w.Open(Config{}).Get("/a")
	}
	w.Run()
	back := w.SentTo("/a")[50:]
	assert.GreaterOrEqual(t, slices.Min(back), 5000.0)
	assert.Greater(t, slices.Max(back)-slices.Min(back), 1000.0)
}

func TestAJobRidesOutAnOutageOfUpToTwoMinutes(t *testing.T) {
	for _, status := range []int{NetworkError, 502, 503} {
		for lengthMs, survives := range map[Millis]bool{5000: true, 100_000: true, 200_000: false} {
			w := sim.New(1, 10, sim.Until(1200, sim.Working(20), sim.Until(1200+lengthMs, sim.Always(status, ""), sim.Working(20))))
			calls := w.Open(Config{}).Job("/items/%d", 3000)
			w.Run()
			succeeded, tookMs := sim.Summary(calls)
			assert.Equal(t, survives, succeeded == 3000, "%d for %v ms", status, lengthMs)
			assert.Less(t, tookMs, min(lengthMs*1.4+6000, 135_000))
			assert.Less(t, w.Refusals, 800, "what was in flight, and probes")
		}
	}
}

func TestFailuresShareARetryBudget(t *testing.T) {
	w := sim.New(1, 10, sim.Under(sim.Always(502, ""), sim.Working(0), "/items/2"))
	tab := w.Open(Config{})
	var broken []*sim.Call
	for range 200 {
		broken = append(broken, tab.Get("/items/2"))
		tab.Get("/items/1")
	}
	w.Run()
	retries := 0
	for _, c := range broken {
		require.True(t, c.Ended)
		retries += max(c.Attempts-1, 0)
	}
	assert.LessOrEqual(t, retries, 20+200/5+10)
}

func TestComingOnlineEndsABackoffButNotAPause(t *testing.T) {
	w := sim.New(1, 0, sim.Until(1500, sim.Under(sim.Always(429, "retry-after:30"), sim.Always(NetworkError, ""), "/paused"), sim.Working(0)))
	tab := w.Open(Config{})
	offline, paused := tab.Get("/offline", func(r *Request) { r.BaseDelayMs = 20_000 }), tab.Get("/paused")
	w.After(1000, func() { tab.Event(tab.Online) })
	w.Run()
	assert.InDelta(t, 1250, offline.EndedAt-offline.MadeAt, 252)
	assert.GreaterOrEqual(t, paused.EndedAt-paused.MadeAt, 30_000.0)
}

func TestAHungServerIsNotSentEveryCallThatTimesOut(t *testing.T) {
	w := sim.New(1, 10, sim.Working(3_000_000))
	calls := w.Open(Config{}).Job("/a?n=%d", 1000, func(r *Request) { r.TimeoutMs = 500 })
	w.Run()
	assert.False(t, slices.ContainsFunc(calls, func(c *sim.Call) bool { return !c.Rejected }))
	assert.LessOrEqual(t, len(w.Requests), 100)
}
