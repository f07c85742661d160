package governor_test

import (
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/stretchr/testify/assert"
)

func TestSlotsGrowOnlyWhileThroughputRises(t *testing.T) {
	for _, c := range []struct {
		name     string
		config   Config
		server   server
		peak     int
		lengthMs Millis
	}{
		{"a wide server", Config{}, working(100), 96, 2500},
		{"six connections", Config{}, workers(6, 100), 12, 11_000},
		{"one worker: latency alone lowers nothing", Config{}, workers(1, 20), 12, 13_000},
		{"an explicit limit", Config{Concurrency: 3}, working(100), 3, 21_000},
		{"a full server", Config{}, func(*world, string) reply { return reply{200, "backpressure:level=0.9", 100} }, 6, 13_000},
	} {
		w := newWorld(1, 1, c.server)
		tab := w.open(c.config)
		calls := tab.job("/items/%d", 600)
		w.run()
		_, lengthMs := summary(calls)
		assert.Equal(t, c.peak, tab.peak, c.name)
		assert.Less(t, lengthMs, c.lengthMs, c.name)
	}
}

func TestSlotsFollowTheLevel(t *testing.T) {
	w := newWorld(1, 1, until(3000, func(*world, string) reply { return reply{200, "backpressure:level=1", 50} },
		func(*world, string) reply { return reply{200, "backpressure:level=0.5", 50} }))
	tab := w.open(Config{})
	tab.job("/items/%d", 600)
	w.runFor(1500)
	assert.InDelta(t, 2, scopesOf(t, tab)[0].Limit, 0)
	w.runFor(1200)
	assert.GreaterOrEqual(t, scopesOf(t, tab)[0].Limit, 6.0)
}

func TestLongPollsDoNotBlockASeventhCall(t *testing.T) {
	for multiplexed, withinMs := range map[bool]Millis{false: 1010, true: 160} {
		w := newWorld(1, 1, under(working(60_000), working(0), "/poll"))
		tab := w.open(Config{})
		tab.job("/poll/%d", 6)
		calls := tab.job("/items/%d", 1)
		if multiplexed {
			tab.event(func() { tab.Multiplexed(1) })
		}
		w.run()
		_, lengthMs := summary(calls)
		assert.Less(t, lengthMs, withinMs)
	}
}

func TestPriorityOrdersTheQueueWithoutStarvation(t *testing.T) {
	w := newWorld(1, 1, working(10))
	tab := w.open(Config{Concurrency: 1})
	tab.get("/first")
	tab.get("/low", func(r *Request) { r.Priority = Low })
	tab.get("/auto")
	for range 100 {
		tab.get("/high", func(r *Request) { r.Priority = High })
	}
	w.run()
	assert.Equal(t, "/high", w.requests[1].path)
	assert.Less(t, w.sentTo("/auto")[0], w.requests[12].at)
	assert.Less(t, w.sentTo("/low")[0], w.requests[12].at)
}

func TestAFullQueueDropsOnlyLowerPriorityReads(t *testing.T) {
	w := newWorld(1, 1, working(10))
	tab := w.open(Config{Concurrency: 1, MaxQueue: 2})
	low := func(r *Request) { r.Priority = Low }
	tab.get("/sent")
	lowWrite, lowRead := tab.get("/a", low, write("POST", 0)), tab.get("/b", low)
	admitted, refused := tab.get("/c"), tab.get("/d")
	w.run()
	assert.Equal(t, []bool{false, true, false, true}, []bool{lowWrite.rejected, lowRead.rejected, admitted.rejected, refused.rejected})
	assert.Equal(t, []Code{CodeQueueFull, CodeQueueFull}, []Code{lowRead.code, refused.code})
}
