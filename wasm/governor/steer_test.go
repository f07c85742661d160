package governor_test

import (
	"fmt"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

func group(key string) func(*Request) { return func(r *Request) { r.Group = key } }

func sentPaths(w *sim.World, from, count int) (paths []string) {
	for _, r := range w.Requests[from : from+count] {
		paths = append(paths, r.Path)
	}
	return paths
}

func TestTheTilesInViewGoNext(t *testing.T) {
	for _, config := range []Config{{Concurrency: 6}, {}} {
		w := sim.New(1, 0, sim.Working(100))
		tab := w.Open(config)
		for i := range 500 {
			tab.Get(fmt.Sprint("/tiles/", i), group(fmt.Sprint("row ", i/20)))
		}
		for _, row := range []int{20, 15} {
			w.RunFor(10)
			before := len(w.Requests)
			tab.Event(func() { tab.Steer(Order(High), fmt.Sprint("row ", row)) })
			if row == 15 {
				w.Run()
				var inView []string
				for i := range 20 {
					inView = append(inView, fmt.Sprint("/tiles/", 20*row+i))
				}
				assert.Equal(t, inView, sentPaths(w, before, 20), "ahead of the view before, too")
			}
		}
		assert.Len(t, w.Requests, 500)
	}
}

func TestAPausedKeyHoldsItsCallsAndNoOthers(t *testing.T) {
	w := sim.New(1, 0, statuses(429, 200))
	tab := w.Open(Config{Concurrency: 1})
	retried, queued := tab.Get("/a", group("g")), tab.Get("/b", group("g"))
	tab.Event(func() { tab.Steer(Pause, "g") })
	later, other := tab.Get("/c", group("g")), tab.Get("/d")
	w.RunFor(60_000)
	assert.Equal(t, []int{1, 0, 0, 1}, attempts(retried, queued, later, other))
	assert.Equal(t, ForApp, tab.Why(2))
	tab.Event(func() { tab.Steer(Resume, "g") })
	w.Run()
	assert.Equal(t, []string{"/a", "/b", "/c"}, sentPaths(w, 2, 3))
}

func TestASharedReadDoesNotWaitForAPausedOne(t *testing.T) {
	shared := func(r *Request) { r.Variant = "plain" }
	w := sim.New(1, 0, sim.Working(10))
	tab := w.Open(Config{Concurrency: 1})
	tab.Get("/first")
	leader, follower := tab.Get("/a", shared, group("g")), tab.Get("/a", shared)
	tab.Event(func() { tab.Steer(Pause, "g") })
	later := tab.Get("/a", shared)
	w.Run()
	assert.Equal(t, []bool{false, true, true}, []bool{leader.OK(), follower.OK(), later.OK()})
}

func TestCancelStopsAGroupsUploadsButNotAKeys(t *testing.T) {
	w := sim.New(1, 0, sim.Working(1000))
	tab := w.Open(Config{})
	inGroup, onKey := tab.Get("/a", write("PUT", Ordered), group("k")), tab.Get("/b", write("POST", 0), latest("k", 0))
	tab.Event(func() { tab.Steer(Cancel, "k") })
	assert.Equal(t, []int{0, 1}, []int{inGroup.Current, onKey.Current})
	assert.Equal(t, CodeCancelled, inGroup.Code)
}

func TestCancellingAllLeavesWhatIsSentOrStored(t *testing.T) {
	w := sim.New(1, 0, sim.Working(1000))
	tab := w.Open(Config{Concurrency: 1})
	sent, read, post, entry := tab.Get("/a"), tab.Get("/b"), tab.Get("/c", write("POST", 0)), tab.Get("/d", stored)
	tab.Event(func() { tab.Steer(Cancel, "") })
	w.Run()
	assert.Equal(t, []int{1, 0, 0, 1}, attempts(sent, read, post, entry))
	assert.Equal(t, []Code{CodeCancelled, CodeCancelled}, []Code{read.Code, post.Code})
}

func TestHidingThePageSendsNothingThatIsPaused(t *testing.T) {
	tab := sim.New(1, 0, sim.Working(10)).Open(Config{})
	tab.Event(func() { tab.Steer(Pause, "") })
	c := tab.Get("/n", save)
	tab.Event(func() { tab.Rush(1, Closing) })
	assert.Zero(t, c.Attempts)
}

func TestACallThatWasRaisedMakesNoRoomInAFullQueue(t *testing.T) {
	w := sim.New(1, 0, sim.Working(10))
	tab := w.Open(Config{Concurrency: 1, MaxQueue: 1})
	tab.Get("/first")
	tile := tab.Get("/tile", group("g"), func(r *Request) { r.Priority = Low })
	tab.Event(func() { tab.Steer(Order(High), "g") })
	tab.Get("/other")
	w.Run()
	assert.True(t, tile.OK())
}
