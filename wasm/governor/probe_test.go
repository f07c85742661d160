package governor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
)

const idle, busy = "backpressure:level=0.05", "backpressure:level=0.9"

func answering(fields string, workMs Millis) sim.Server {
	return func(*sim.World, string) sim.Reply { return sim.Reply{Status: 200, Fields: fields, WorkMs: workMs} }
}

func visit(w *sim.World, config Config, pageFields string) *sim.Tab {
	tab := w.Open(config)
	tab.Event(func() { tab.HearPage("https://api.test", pageFields) })
	return tab
}

// typeWord returns how many requests six keys made, and how long the last key's result took.
func typeWord(w *sim.World, tab *sim.Tab, gapMs Millis) (requests int, tookMs Millis) {
	var keys []*sim.Call
	for range 6 {
		keys = append(keys, tab.Get("/search", func(r *Request) { r.Latest = "box" }))
		w.RunFor(gapMs)
	}
	w.RunFor(10_000)
	for _, key := range keys {
		requests += key.Attempts
	}
	return requests, keys[5].TookMs()
}

func TestAFirstSearchGoesByThePage(t *testing.T) {
	for name, c := range map[string]struct {
		page, search string
		requests     int
		instant      bool
	}{
		"an idle server":              {idle, idle, 6, true},
		"a server that says nothing":  {"db:slow", "", 1, false},
		"a server with a full route":  {busy, idle, 1, false},
		"the highest of two":          {idle + "\n" + busy, idle, 1, false},
		"a crowd since the page came": {idle, busy, 2, false},
		"a search with no level":      {idle, "", 2, false},
	} {
		w := sim.New(1, 1, answering(c.search, 25))
		tab := visit(w, Config{}, c.page)
		w.RunFor(3_600_000)
		requests, tookMs := typeWord(w, tab, 150)
		assert.Equal(t, c.requests, requests, name)
		assert.Equal(t, c.instant, tookMs < 60, name)
	}
}

func TestThePageSpeaksOnlyForItsOrigin(t *testing.T) {
	w := sim.New(1, 1, answering(idle, 25))
	tab := w.Open(Config{})
	tab.Event(func() { tab.HearPage("https://app.test", idle) })
	requests, _ := typeWord(w, tab, 150)
	assert.Equal(t, 1, requests)
}

func TestASearchAfterAPauseGoesByTheLastLevel(t *testing.T) {
	for fields, want := range map[string]int{idle: 6, busy: 1} {
		w := sim.New(1, 1, answering(fields, 25))
		tab := visit(w, Config{}, idle)
		typeWord(w, tab, 150)
		for range 3 {
			w.RunFor(60_000)
			requests, _ := typeWord(w, tab, 150)
			assert.Equal(t, want, requests, fields)
		}
	}
}

func TestAProbeThatBringsNoLevelIsNotRepeatedUntilTheServerSpeaks(t *testing.T) {
	w := sim.New(1, 1, sim.Under(answering("", 25), answering(idle, 0), "/search"))
	tab := visit(w, Config{}, idle)
	var counts []int
	search := func() {
		requests, _ := typeWord(w, tab, 150)
		counts = append(counts, requests)
	}
	search()
	w.RunFor(60_000)
	search()
	tab.Get("/other")
	w.RunFor(100)
	search()
	tab.Get("/other")
	w.RunFor(100)
	search() // too soon after the last probe
	assert.Equal(t, []int{2, 1, 2, 1}, counts)
}

func TestASupersededProbeStillBringsTheLevel(t *testing.T) {
	for _, c := range []struct{ gapMs, workMs Millis }{{2, 25}, {120, 200}} {
		w := sim.New(1, 1, answering(idle, c.workMs))
		tab := visit(w, Config{}, idle)
		_, tookMs := typeWord(w, tab, c.gapMs)
		assert.Less(t, tookMs, c.workMs+40, c)
		assert.Equal(t, CodeSuperseded, tab.Calls[1].Code)
	}
}

func TestNoKeyWaitsForASupersededProbe(t *testing.T) {
	w := sim.New(1, 1, sim.Until(100, answering(idle, 60_000), answering(idle, 25)))
	_, tookMs := typeWord(w, visit(w, Config{Concurrency: 1}, idle), 30)
	assert.Less(t, tookMs, 360.0)
}

func TestEnterDoesNotWaitForASupersededProbe(t *testing.T) {
	w := sim.New(1, 1, answering(idle, 60_000))
	tab := visit(w, Config{Concurrency: 1}, idle)
	tab.Get("/search", func(r *Request) { r.Latest = "box" })
	second := tab.Get("/search", func(r *Request) { r.Latest = "box" })
	tab.Event(func() { tab.Steer(Flush, "box") })
	assert.Equal(t, 1, second.Attempts)
}

func TestAnAnsweredProbeLetsAnotherRouteBeProbed(t *testing.T) {
	w := sim.New(1, 1, answering(idle, 25))
	tab := visit(w, Config{}, idle)
	for _, path := range []string{"/cities", "/hotels"} {
		assert.Equal(t, 1, tab.Get(path, func(r *Request) { r.Latest = path }).Attempts, path)
		w.RunFor(100)
	}
}

func TestASupersededProbeEndsAndIsNoFailure(t *testing.T) {
	w := sim.New(1, 1, sim.Under(answering(idle, 60_000), answering(idle, 0), "/search"))
	tab := visit(w, Config{Remember: true}, idle)
	for range 20 {
		for range 2 {
			tab.Get("/search", func(r *Request) { r.Latest = "box" })
			w.RunFor(50)
		}
		tab.Event(func() { tab.Steer(Cancel, "box") })
		w.RunFor(160)
		_, inFlight := tab.Counts()
		assert.Zero(t, inFlight)
		assert.NotContains(t, string(tab.AppendScopes(nil)), "/search")
		w.RunFor(20_000)
		tab.Event(func() { tab.HearPage("https://api.test", idle) })
	}
	assert.Len(t, w.SentTo("/search"), 20)
	assert.Empty(t, tab.Memory, "no limit was ever suspected")
}
