package governor_test

import (
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/stretchr/testify/assert"
)

func TestAFrozenTabsShareComesBack(t *testing.T) {
	w := newWorld(1, 3, limited(fixedWindow(20, 2000, false), ietf))
	survivor, doomed := w.open(Config{Tab: 1}), w.open(Config{Tab: 2})
	w.runFor(10)
	calls := survivor.job("/items/1%d", 100)
	doomed.job("/items/2%d", 100)
	w.after(2008, func() { doomed.frozen = true })
	w.run()
	succeeded, lengthMs := summary(calls)
	assert.Equal(t, 100, succeeded)
	assert.Less(t, lengthMs, 11_000.0, "half the quota would take 18 s")
}

func TestANewTabLearnsOfAPause(t *testing.T) {
	w := newWorld(1, 3, under(always(429, "retry-after:600"), working(0), "/items"))
	w.open(Config{Tab: 1}).job("/items/%d", 20)
	w.runFor(1000)
	refusals := w.refusals
	late, private := w.open(Config{Tab: 2}), w.open(Config{})
	w.runFor(10)
	paused, other := late.get("/items/99"), late.get("/feed")
	private.get("/items/99")
	w.run()
	assert.Equal(t, CodePaused, paused.code)
	assert.Equal(t, 200, other.status)
	assert.Equal(t, refusals+1, w.refusals, "only the governor that shares nothing asked")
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
	r := plain("/items/1?secret")
	r.ID = 1
	sender.Submit(r)
	collect()
	sender.Finish(1, &Outcome{Status: 429, Fields: "retry-after:5\nratelimit:\"secret\";r=0;t=5"})
	sender.Receive(hello)
	collect()
	f.Fuzz(func(t *testing.T, message []byte) {
		w := newWorld(1, 1, working(0))
		tab := w.open(Config{Tab: 3})
		tab.event(func() { tab.Receive(message) })
		call := tab.get("/items/2", func(r *Request) { r.TimeoutMs = 1000 })
		w.run()
		assert.True(t, call.ended)
		scopesOf(t, tab)
	})
}
