package governor_test

import (
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

func latest(key string, debounceMs Millis) func(*Request) {
	return func(r *Request) { r.Latest, r.DebounceMs = key, debounceMs }
}

var save = write("PUT", Ordered|Collapsible|Light)

// attempts lists how many times each call was sent.
func attempts(calls ...*sim.Call) (counts []int) {
	for _, c := range calls {
		counts = append(counts, c.Attempts)
	}
	return counts
}

func TestARunOfReadsSendsOnlyTheLast(t *testing.T) {
	w := sim.New(1, 0, sim.Working(10))
	tab := w.Open(Config{})
	var calls []*sim.Call
	for i := range 5 {
		w.After(20*float64(i), func() { calls = append(calls, tab.Get("/s", latest("k", 200))) })
	}
	w.Run()
	assert.Equal(t, []int{0, 0, 0, 0, 1}, attempts(calls...))
	assert.Equal(t, CodeSuperseded, calls[3].Code)
	assert.InDelta(t, 1281, w.Requests[0].At, 1)
}

func TestMaxWaitBoundsAnUnbrokenRun(t *testing.T) {
	w := sim.New(1, 0, sim.Working(10))
	tab := w.Open(Config{})
	for i := range 20 {
		w.After(50*float64(i), func() { tab.Get("/s", latest("k", 200), func(r *Request) { r.MaxWaitMs = 420 }) })
	}
	w.Run()
	assert.InDeltaSlice(t, []Millis{1421, 1871, 2151}, w.SentTo("/s"), 1)
}

func TestUnbrokenTypingIsSavedAsItGoes(t *testing.T) {
	w := sim.New(1, 0, sim.Working(10))
	tab := w.Open(Config{})
	for i := range 120 {
		w.After(100*float64(i), func() { tab.Get("/n", save, latest("k", Default)); tab.Get("/s", latest("s", Default)) })
	}
	w.Run()
	assert.Equal(t, []int{3, 1}, []int{len(w.SentTo("/n")), len(w.SentTo("/s"))})
}

func TestWaitingSavesCollapseIntoTheNewest(t *testing.T) {
	w := sim.New(1, 0, sim.Working(1000))
	tab := w.Open(Config{})
	v1, v2, v3 := tab.Get("/n", save, latest("k", 0)), tab.Get("/n", save, latest("k", 0)), tab.Get("/n", save, latest("k", 0))
	other, read := tab.Get("/m", save, latest("k", 0)), tab.Get("/n", latest("k", 0))
	w.Run()
	assert.Equal(t, []int{1, 0, 1, 1, 1}, attempts(v1, v2, v3, other, read))
	assert.Equal(t, 200, v2.Status)
	assert.Equal(t, []Millis{2000, 3000, 3000, 4000}, []Millis{v1.EndedAt, v2.EndedAt, v3.EndedAt, other.EndedAt})
}

func TestASaveDoesNotCollapseAcrossAnotherWriteToItsURL(t *testing.T) {
	w := sim.New(1, 0, sim.Working(10))
	tab := w.Open(Config{})
	create, patch, replace := tab.Get("/n", save, latest("k", 50)), tab.Get("/n", write("PATCH", Ordered)), tab.Get("/n", save, latest("k", 50))
	w.Run()
	assert.Equal(t, []int{1, 1, 1}, attempts(create, patch, replace))
	assert.Less(t, create.EndedAt, patch.EndedAt)
}

func TestARefusedSaveGivesWayToANewerOne(t *testing.T) {
	w := sim.New(1, 10, sim.Until(1010, sim.Always(429, "retry-after:1"), sim.Working(0)))
	tab := w.Open(Config{})
	v1, v2 := tab.Get("/n", save, latest("k", 0)), tab.Get("/n", save, latest("k", 0))
	w.Run()
	assert.Equal(t, []int{1, 1}, attempts(v1, v2))
	assert.Equal(t, []int{200, 200}, []int{v1.Status, v2.Status})
	assert.GreaterOrEqual(t, w.Requests[1].At, 2010.0)
}

func TestAbortingTheNewestSaveRestoresTheOneItReplaced(t *testing.T) {
	w := sim.New(1, 0, sim.Working(10))
	tab := w.Open(Config{})
	v1, v2, v3 := tab.Get("/n", save, latest("k", 50)), tab.Get("/n", save, latest("k", 50)), tab.Get("/n", save, latest("k", 50))
	tab.Event(func() { tab.Abort(3) })
	w.Run()
	assert.Equal(t, []int{0, 1, 0}, attempts(v1, v2, v3))
	assert.Equal(t, []int{200, 200}, []int{v1.Status, v2.Status})
}

func TestATimedOutWriteHoldsItsKeyUntilItEndsOrTheCapPasses(t *testing.T) {
	for workMs, heldMs := range map[Millis]Millis{2000: 2000, 600_000: 100 + AbandonMs} {
		w := sim.New(1, 0, sim.Until(1001, sim.Working(workMs), sim.Working(0)))
		tab := w.Open(Config{})
		slow := tab.Get("/n", save, func(r *Request) { r.TimeoutMs = 100 })
		tab.Get("/n", save)
		w.Run()
		assert.Equal(t, CodeTimeout, slow.Code)
		assert.InDelta(t, 1101, slow.EndedAt, 1)
		assert.InDelta(t, heldMs, w.Requests[1].At-w.Requests[0].At, 4)
	}
}

func TestRushPassesReadsButNotWritesOrPauses(t *testing.T) {
	w := sim.New(1, 0, sim.Under(sim.Always(429, "retry-after:9"), sim.Working(60_000), "/paused"))
	tab := w.Open(Config{Concurrency: 1})
	paused := tab.Get("/paused", save)
	w.RunFor(10)
	tab.Get("/read")
	first, second := tab.Get("/n", save, latest("k", 5000)), tab.Get("/n", write("PATCH", Ordered))
	behindPause := tab.Get("/paused", write("POST", 0))
	for id := range ID(6) {
		tab.Event(func() { tab.Rush(id, Closing) })
	}
	assert.Equal(t, []int{1, 1, 0, 0}, attempts(paused, first, second, behindPause))
}

func TestSharedReads(t *testing.T) {
	shared := func(r *Request) { r.Variant = "plain" }
	w := sim.New(1, 0, sim.Working(100))
	tab := w.Open(Config{})
	leader, follower := tab.Get("/a", shared), tab.Get("/a", shared)
	different := tab.Get("/a", func(r *Request) { r.Variant = "other headers" })
	tab.Event(func() { tab.Abort(1) })
	assert.Equal(t, 1, leader.Current, "the request goes on for the follower")
	tab.Get("/b", write("POST", 0))
	afterWrite := tab.Get("/a", shared)
	w.Run()
	assert.Equal(t, []int{1, 0, 1, 1}, attempts(leader, follower, different, afterWrite))
	assert.Equal(t, 200, follower.Status)

	leader, _ = tab.Get("/a", shared), tab.Get("/a", shared)
	tab.Event(func() { tab.Abort(6); tab.Abort(7) })
	assert.Zero(t, leader.Current, "and is aborted when the last caller leaves")
}
