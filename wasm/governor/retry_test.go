package governor_test

import (
	"slices"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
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
		{409, "", 0, [4]int{1, 1, 1, 1}},
		{500, "retry-after:1", 0, [4]int{1, 1, 1, 1}},
		{Threw, "", 0, [4]int{1, 1, 1, 1}},
		{500, "", RetryAsked, [4]int{4, 4, 4, 4}},
		{429, "", RetryDenied, [4]int{1, 1, 1, 1}},
	} {
		for i, kind := range []func(*Request){read, put, keyed, post, write("PUT", OneShot)} {
			w := newWorld(1, 10, always(c.status, c.fields))
			tab := w.open(Config{})
			tab.facts = c.facts
			call := tab.get("/a", kind)
			w.run()
			want := 1
			if i < len(c.attempts) {
				want = c.attempts[i]
			}
			assert.Equal(t, want, call.attempts, "%+v, kind %d", c, i)
			assert.True(t, call.ended && !call.rejected, "the caller gets the last outcome: %+v", c)
		}
	}
}

func TestBackoffDoublesAndJitterOnlyAdds(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld(seed, 0, always(502, ""))
		w.open(Config{}).get("/a")
		w.run()
		times := w.sentTo("/a")
		for i, backoffMs := range []Millis{300, 600, 1200} {
			assert.InDelta(t, 1.25*backoffMs, times[i+1]-times[i], 0.25*backoffMs+2)
			assert.GreaterOrEqual(t, times[i+1]-times[i], backoffMs)
		}
	}
}

func TestAPauseIsNeverShortened(t *testing.T) {
	waits := []string{"retry-after:5", "retry-after:1"}
	w := newWorld(1, 0, func(*world, string) reply {
		if len(waits) == 0 {
			return reply{status: 200, workMs: 10}
		}
		fields := waits[0]
		waits = waits[1:]
		return reply{status: 429, fields: fields}
	})
	calls := w.open(Config{Concurrency: 2}).job("/a?n=%d", 10)
	w.run()
	succeeded, _ := summary(calls)
	assert.Equal(t, 10, succeeded)
	assert.GreaterOrEqual(t, w.requests[2].at-w.requests[0].at, 5000.0)
	assert.Greater(t, w.requests[3].at, w.requests[2].at, "one goes first")
}

func TestAWaitPastTheTimeoutIsHandedOverAtOnce(t *testing.T) {
	w := newWorld(1, 10, always(429, "retry-after:5"))
	tab := w.open(Config{Concurrency: 1})
	hurried := func(r *Request) { r.TimeoutMs = 2000 }
	refused, sibling := tab.get("/a", hurried), tab.get("/a", hurried)
	w.runFor(20)
	assert.True(t, refused.ended && !refused.rejected)
	assert.Equal(t, CodePaused, sibling.code)
}

func TestClientsToldTheSameWaitComeBackSpreadOut(t *testing.T) {
	w := newWorld(1, 0, until(1001, always(429, "retry-after:4"), working(0)))
	for range 50 {
		w.open(Config{}).get("/a")
	}
	w.run()
	back := w.sentTo("/a")[50:]
	assert.GreaterOrEqual(t, slices.Min(back), 5000.0)
	assert.Greater(t, slices.Max(back)-slices.Min(back), 1000.0)
}

func TestADeadServerMeetsTheBreaker(t *testing.T) {
	for _, pattern := range []string{"/a?%d", "/items/%d", "/f%d"} {
		w := newWorld(1, 10, until(20_000, always(NetworkError, ""), working(50)))
		tab := w.open(Config{})
		calls := tab.job(pattern, 1000)
		w.runFor(6000)
		assert.False(t, slices.ContainsFunc(calls, func(c *result) bool { return !c.ended }), pattern)
		assert.LessOrEqual(t, len(w.requests), 40, pattern)
		assert.Equal(t, CodeCircuitOpen, calls[999].code, pattern)

		w.after(30_000, func() { w.requests, calls = nil, tab.job(pattern, 100) })
		w.run()
		succeeded, _ := summary(calls)
		assert.Equal(t, 100, succeeded)
		assert.GreaterOrEqual(t, w.requests[1].at-w.requests[0].at, 50.0, "one request tests the recovery")
		assert.GreaterOrEqual(t, w.requests[3].at-w.requests[0].at, 100.0, "and the rest follow gradually")
	}
}

func TestAJobRidesOutAnOutageOfUpToTwoMinutes(t *testing.T) {
	for _, status := range []int{NetworkError, 502, 503} {
		for lengthMs, survives := range map[Millis]bool{5000: true, 100_000: true, 200_000: false} {
			w := newWorld(1, 10, until(1200, working(20), until(1200+lengthMs, always(status, ""), working(20))))
			calls := w.open(Config{}).job("/items/%d", 300)
			w.run()
			succeeded, tookMs := summary(calls)
			assert.Equal(t, survives, succeeded == 300, "%d for %v ms", status, lengthMs)
			assert.Less(t, tookMs, min(lengthMs*1.4+4000, 135_000))
			assert.Less(t, w.refusals, 45)
		}
	}
}

func TestFailuresShareARetryBudget(t *testing.T) {
	w := newWorld(1, 10, under(always(502, ""), working(0), "/items/2"))
	tab := w.open(Config{})
	var broken []*result
	for range 200 {
		broken = append(broken, tab.get("/items/2"))
		tab.get("/items/1")
	}
	w.run()
	retries := 0
	for _, c := range broken {
		require.True(t, c.ended)
		retries += max(c.attempts-1, 0)
	}
	assert.LessOrEqual(t, retries, 20+200/5+10)
}

func TestComingOnlineEndsABackoffButNotAPause(t *testing.T) {
	w := newWorld(1, 0, until(1500, under(always(429, "retry-after:30"), always(NetworkError, ""), "/paused"), working(0)))
	tab := w.open(Config{})
	offline, paused := tab.get("/offline", func(r *Request) { r.BaseDelayMs = 20_000 }), tab.get("/paused")
	w.after(1000, func() { tab.event(tab.Online) })
	w.run()
	assert.InDelta(t, 1250, offline.endedAt-offline.madeAt, 252)
	assert.GreaterOrEqual(t, paused.endedAt-paused.madeAt, 30_000.0)
}

func TestAHungServerIsNotSentEveryCallThatTimesOut(t *testing.T) {
	for _, gapMs := range []Millis{0.05, 100} {
		w := newWorld(1, 10, working(3_000_000))
		tab := w.open(Config{})
		for i := range 1000 {
			w.after(gapMs*float64(i), func() { tab.get("/a", func(r *Request) { r.TimeoutMs = 500 }) })
		}
		w.run()
		assert.False(t, slices.ContainsFunc(tab.calls[1:], func(c *result) bool { return !c.rejected }))
		assert.LessOrEqual(t, len(w.requests), 100, "calls %v ms apart", gapMs)
	}
}
