package governor_test

import (
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

func TestSlotsGrowOnlyWhileThroughputRises(t *testing.T) {
	for _, c := range []struct {
		name     string
		config   Config
		server   sim.Server
		peak     int
		lengthMs Millis
	}{
		{"a wide server", Config{}, sim.Working(100), MaxSlots, 1500},
		{"six connections", Config{}, sim.Workers(6, 100), 48, 11_000},
		{"one worker: latency alone lowers nothing", Config{}, sim.Workers(1, 20), 24, 13_000},
		{"an explicit limit", Config{Concurrency: 3}, sim.Working(100), 3, 21_000},
		{"a full server", Config{}, func(*sim.World, string) sim.Reply {
			return sim.Reply{Status: 200, Fields: "backpressure:level=0.9", WorkMs: 100}
		}, 6, 13_000},
	} {
		w := sim.New(1, 1, c.server)
		tab := w.Open(c.config)
		calls := tab.Job("/items/%d", 600)
		w.Run()
		_, lengthMs := sim.Summary(calls)
		assert.LessOrEqual(t, tab.Peak, c.peak, c.name)
		assert.Less(t, lengthMs, c.lengthMs, c.name)
	}
}

func TestSlotsFollowTheLevel(t *testing.T) {
	w := sim.New(1, 1, sim.Until(3000, func(*sim.World, string) sim.Reply {
		return sim.Reply{Status: 200, Fields: "backpressure:level=1", WorkMs: 50}
	},
		func(*sim.World, string) sim.Reply {
			return sim.Reply{Status: 200, Fields: "backpressure:level=0.5", WorkMs: 50}
		}))
	tab := w.Open(Config{})
	tab.Job("/items/%d", 600)
	w.RunFor(1500)
	assert.InDelta(t, 2, scopesOf(t, tab)[0].Limit, 0)
	w.RunFor(1200)
	assert.GreaterOrEqual(t, scopesOf(t, tab)[0].Limit, 6.0)
}

func TestLongPollsDoNotBlockASeventhCall(t *testing.T) {
	for http1, withinMs := range map[bool]Millis{true: 1000, false: 110} {
		w := sim.New(1, 1, sim.Under(sim.Working(60_000), sim.Working(0), "/poll"))
		tab := w.Open(Config{})
		tab.HTTP1 = http1
		tab.Job("/poll/%d", 6)
		calls := tab.Job("/items/%d", 1)
		w.Run()
		_, lengthMs := sim.Summary(calls)
		assert.Less(t, lengthMs, withinMs)
	}
}

func TestPriorityOrdersTheQueueWithoutStarvation(t *testing.T) {
	w := sim.New(1, 1, sim.Working(10))
	tab := w.Open(Config{Concurrency: 1})
	tab.Get("/first")
	tab.Get("/low", func(r *Request) { r.Priority = Low })
	tab.Get("/auto")
	for range 100 {
		tab.Get("/high", func(r *Request) { r.Priority = High })
	}
	w.Run()
	assert.Equal(t, "/high", w.Requests[1].Path)
	assert.Less(t, w.SentTo("/auto")[0], w.Requests[12].At)
	assert.Less(t, w.SentTo("/low")[0], w.Requests[12].At)
}

func TestAFullQueueDropsOnlyLowerPriorityReads(t *testing.T) {
	w := sim.New(1, 1, sim.Working(10))
	tab := w.Open(Config{Concurrency: 1, MaxQueue: 2})
	low := func(r *Request) { r.Priority = Low }
	tab.Get("/sent")
	lowWrite, lowRead := tab.Get("/a", low, write("POST", 0)), tab.Get("/b", low)
	admitted, refused := tab.Get("/c"), tab.Get("/d")
	w.Run()
	assert.Equal(t, []bool{false, true, false, true}, []bool{lowWrite.Rejected, lowRead.Rejected, admitted.Rejected, refused.Rejected})
	assert.Equal(t, []Code{CodeQueueFull, CodeQueueFull}, []Code{lowRead.Code, refused.Code})
}
