package governor_test

import (
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

func TestAFrozenTabsShareComesBack(t *testing.T) {
	w := sim.New(1, 3, sim.Limited(&sim.Window{Limit: 20, Ms: 2000}, sim.IETF))
	survivor, doomed := w.Open(Config{Tab: 1}), w.Open(Config{Tab: 2})
	w.RunFor(10)
	calls := survivor.Job("/items/1%d", 100)
	doomed.Job("/items/2%d", 100)
	w.After(2008, func() { doomed.Frozen = true })
	w.Run()
	succeeded, lengthMs := sim.Summary(calls)
	assert.Equal(t, 100, succeeded)
	assert.Less(t, lengthMs, 13_000.0, "half the quota would take 18 s")
}

func TestANewTabLearnsOfAPause(t *testing.T) {
	w := sim.New(1, 3, sim.Under(sim.Always(429, "retry-after:600"), sim.Working(0), "/items"))
	w.Open(Config{Tab: 1}).Job("/items/%d", 20)
	w.RunFor(1000)
	refusals := w.Refusals
	late, private := w.Open(Config{Tab: 2}), w.Open(Config{})
	w.RunFor(10)
	paused, other := late.Get("/items/99"), late.Get("/feed")
	private.Get("/items/99")
	w.Run()
	assert.Equal(t, CodePaused, paused.Code)
	assert.Equal(t, 200, other.Status)
	assert.Equal(t, refusals+1, w.Refusals, "only the governor that shares nothing asked")
}

func FuzzReceive(f *testing.F) {
	sender, listener := New(Config{Tab: 1, MaxQueue: 9}), New(Config{Tab: 2})
	listener.Next()
	hello := append([]byte(nil), listener.Message()...)
	collect := func() {
		for a, ok := sender.Next(); ok; a, ok = sender.Next() {
			if a.Kind == Broadcast {
				assert.NotContains(f, string(sender.Message()), "secret")
				f.Add(append([]byte(nil), sender.Message()...))
			}
		}
	}
	sender.Receive(hello)
	r := sim.Plain("/items/1?secret")
	r.ID = 1
	sender.Submit(r)
	collect()
	sender.Finish(1, &Outcome{Status: 429, Fields: "retry-after:5\nratelimit:\"secret\";r=0;t=5"})
	sender.Receive(hello)
	collect()
	f.Fuzz(func(t *testing.T, message []byte) {
		w := sim.New(1, 1, sim.Working(0))
		tab := w.Open(Config{Tab: 3})
		tab.Event(func() { tab.Receive(message) })
		call := tab.Get("/items/2", func(r *Request) { r.TimeoutMs = 1000 })
		w.Run()
		assert.True(t, call.Ended)
		scopesOf(t, tab)
	})
}
