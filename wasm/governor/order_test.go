package governor_test

import (
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/stretchr/testify/assert"
)

func latest(key string, debounceMs Millis) func(*Request) {
	return func(r *Request) { r.Latest, r.DebounceMs = key, debounceMs }
}

var save = write("PUT", Ordered|Collapsible|Light)

// attempts lists how many times each call was sent.
func attempts(calls ...*result) (counts []int) {
	for _, c := range calls {
		counts = append(counts, c.attempts)
	}
	return counts
}

func TestARunOfReadsSendsOnlyTheLast(t *testing.T) {
	w := newWorld(1, 0, working(10))
	tab := w.open(Config{})
	var calls []*result
	for i := range 5 {
		w.after(20*float64(i), func() { calls = append(calls, tab.get("/s", latest("k", 200))) })
	}
	w.run()
	assert.Equal(t, []int{0, 0, 0, 0, 1}, attempts(calls...))
	assert.Equal(t, CodeSuperseded, calls[3].code)
	assert.InDelta(t, 1281, w.requests[0].at, 1)
}

func TestMaxWaitBoundsAnUnbrokenRun(t *testing.T) {
	w := newWorld(1, 0, working(10))
	tab := w.open(Config{})
	for i := range 20 {
		w.after(50*float64(i), func() { tab.get("/s", latest("k", 200), func(r *Request) { r.MaxWaitMs = 420 }) })
	}
	w.run()
	assert.InDeltaSlice(t, []Millis{1421, 1871, 2151}, w.sentTo("/s"), 1)
}

func TestWaitingSavesCollapseIntoTheNewest(t *testing.T) {
	w := newWorld(1, 0, working(1000))
	tab := w.open(Config{})
	v1, v2, v3 := tab.get("/n", save, latest("k", 0)), tab.get("/n", save, latest("k", 0)), tab.get("/n", save, latest("k", 0))
	other, read := tab.get("/m", save, latest("k", 0)), tab.get("/n", latest("k", 0))
	w.run()
	assert.Equal(t, []int{1, 0, 1, 1, 1}, attempts(v1, v2, v3, other, read))
	assert.Equal(t, 200, v2.status)
	assert.Equal(t, []Millis{2000, 3000, 3000, 4000}, []Millis{v1.endedAt, v2.endedAt, v3.endedAt, other.endedAt})
}

func TestASaveDoesNotCollapseAcrossAnotherWriteToItsURL(t *testing.T) {
	w := newWorld(1, 0, working(10))
	tab := w.open(Config{})
	create, patch, replace := tab.get("/n", save, latest("k", 50)), tab.get("/n", write("PATCH", Ordered)), tab.get("/n", save, latest("k", 50))
	w.run()
	assert.Equal(t, []int{1, 1, 1}, attempts(create, patch, replace))
	assert.Less(t, create.endedAt, patch.endedAt)
}

func TestARefusedSaveGivesWayToANewerOne(t *testing.T) {
	w := newWorld(1, 10, until(1010, always(429, "retry-after:1"), working(0)))
	tab := w.open(Config{})
	v1, v2 := tab.get("/n", save, latest("k", 0)), tab.get("/n", save, latest("k", 0))
	w.run()
	assert.Equal(t, []int{1, 1}, attempts(v1, v2))
	assert.Equal(t, []int{200, 200}, []int{v1.status, v2.status})
	assert.GreaterOrEqual(t, w.requests[1].at, 2010.0)
}

func TestAbortingTheNewestSaveRestoresTheOneItReplaced(t *testing.T) {
	w := newWorld(1, 0, working(10))
	tab := w.open(Config{})
	v1, v2, v3 := tab.get("/n", save, latest("k", 50)), tab.get("/n", save, latest("k", 50)), tab.get("/n", save, latest("k", 50))
	tab.event(func() { tab.Abort(3) })
	w.run()
	assert.Equal(t, []int{0, 1, 0}, attempts(v1, v2, v3))
	assert.Equal(t, []int{200, 200}, []int{v1.status, v2.status})
}

func TestATimedOutWriteHoldsItsKeyUntilItEndsOrTheCapPasses(t *testing.T) {
	for workMs, heldMs := range map[Millis]Millis{2000: 2000, 600_000: 100 + AbandonMs} {
		w := newWorld(1, 0, until(1001, working(workMs), working(0)))
		tab := w.open(Config{})
		slow := tab.get("/n", save, func(r *Request) { r.TimeoutMs = 100 })
		tab.get("/n", save)
		w.run()
		assert.Equal(t, CodeTimeout, slow.code)
		assert.InDelta(t, 1101, slow.endedAt, 1)
		assert.InDelta(t, heldMs, w.requests[1].at-w.requests[0].at, 4)
	}
}

func TestRushPassesReadsButNotWritesOrPauses(t *testing.T) {
	w := newWorld(1, 0, under(always(429, "retry-after:9"), working(60_000), "/paused"))
	tab := w.open(Config{Concurrency: 1})
	paused := tab.get("/paused", save)
	w.runFor(10)
	tab.get("/read")
	first, second := tab.get("/n", save, latest("k", 5000)), tab.get("/n", write("PATCH", Ordered))
	behindPause := tab.get("/paused", write("POST", 0))
	for id := range ID(6) {
		tab.event(func() { tab.Rush(id, Closing) })
	}
	assert.Equal(t, []int{1, 1, 0, 0}, attempts(paused, first, second, behindPause))
}

func TestSharedReads(t *testing.T) {
	shared := func(r *Request) { r.Variant = "plain" }
	w := newWorld(1, 0, working(100))
	tab := w.open(Config{})
	leader, follower := tab.get("/a", shared), tab.get("/a", shared)
	different := tab.get("/a", func(r *Request) { r.Variant = "other headers" })
	tab.event(func() { tab.Abort(1) })
	assert.Equal(t, 1, leader.current, "the request goes on for the follower")
	tab.get("/b", write("POST", 0))
	afterWrite := tab.get("/a", shared)
	w.run()
	assert.Equal(t, []int{1, 0, 1, 1}, attempts(leader, follower, different, afterWrite))
	assert.Equal(t, 200, follower.status)

	leader, _ = tab.get("/a", shared), tab.get("/a", shared)
	tab.event(func() { tab.Abort(6); tab.Abort(7) })
	assert.Zero(t, leader.current, "and is aborted when the last caller leaves")
}
