package governor_test

import (
	"fmt"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

const hourMs = 3_600_000

var patch = write("PATCH", Ordered|Light)

func serial(r *Request) { r.Serial = "s" }

func ranged(from, to int) func(*Request) {
	return func(r *Request) { save(r); r.Range = fmt.Sprintf("bytes %d-%d/*", from, to) }
}

// script gives these answers in turn, and then repeats the last.
func script(replies ...sim.Reply) sim.Server {
	return func(*sim.World, string) sim.Reply {
		reply := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return reply
	}
}

func statuses(all ...int) sim.Server {
	var replies []sim.Reply
	for _, status := range all {
		replies = append(replies, sim.Reply{Status: status})
	}
	return script(replies...)
}

func TestOnlyAWholeWriteOvertakesOneThatKeepsFailing(t *testing.T) {
	for name, c := range map[string]struct {
		newer    func(*Request)
		reply    sim.Reply
		attempts int
	}{
		"a PUT":              {save, sim.Reply{Status: 502}, 2},
		"a DELETE":           {write("DELETE", Ordered), sim.Reply{Status: 502}, 2},
		"a PATCH":            {patch, sim.Reply{Status: 502}, 4},
		"a range":            {ranged(0, 9), sim.Reply{Status: 502}, 4},
		"on a serial key":    {func(r *Request) { save(r); serial(r) }, sim.Reply{Status: 502}, 4},
		"another's":          {func(r *Request) { save(r); r.Credential = "bob" }, sim.Reply{Status: 502}, 4},
		"past a stated wait": {save, sim.Reply{Status: 503, Fields: "retry-after:1"}, 4},
	} {
		w := sim.New(1, 10, script(c.reply))
		tab := w.Open(Config{})
		older := tab.Get("/n", save, func(r *Request) { r.Retries = 3 })
		tab.Get("/n", c.newer)
		w.Run()
		assert.Equal(t, []int{c.attempts, c.reply.Status}, []int{older.Attempts, older.Status}, name)
	}
}

func TestACorrectionEndsTheBackoffOfAFailingWrite(t *testing.T) {
	w := sim.New(1, 10, statuses(502, 504, 200))
	tab := w.Open(Config{})
	older := tab.Get("/n", save, func(r *Request) { r.BaseDelayMs = 10_000 })
	w.RunFor(16_000)
	newer := tab.Get("/n", save)
	w.Run()
	assert.Equal(t, []int{504, 200}, []int{older.Status, newer.Status})
	assert.Less(t, newer.TookMs(), 100.0)
}

func TestAnOutdatedWriteIsNotRetried(t *testing.T) {
	for _, afterMs := range []Millis{1, 100} { // in flight, and in its backoff
		w := sim.New(1, 10, statuses(502, 200))
		tab := w.Open(Config{})
		c := tab.Get("/n", save)
		w.RunFor(afterMs)
		tab.Event(func() { tab.Written(sim.Plain("/n")) })
		w.Run()
		assert.Equal(t, []int{1, 502}, []int{c.Attempts, c.Status})
	}
}

func TestAnotherTabsWriteOutdatesOnlyWhatWouldUndoIt(t *testing.T) {
	w := sim.New(1, 10, sim.Until(1100, sim.Always(502, ""), sim.Working(0)))
	tab := w.Open(Config{})
	otherURL, overlapping, disjoint := tab.Get("/m", save), tab.Get("/n", ranged(5, 14)), tab.Get("/n", ranged(15, 19))
	post := write("POST", Collapsible)
	replaced, otherKey := tab.Get("/k", post, latest("k", 5000)), tab.Get("/k", post, latest("j", 5000))
	whole, part := tab.Get("/p", save, latest("w", 5000)), tab.Get("/p", patch)
	step := tab.Get("/s", save, serial, latest("s", 5000))
	entry := tab.Get("/e", stored)
	w.RunFor(50)
	later := tab.Get("/later", save)
	for path, change := range map[string]func(*Request){
		"/n": ranged(0, 9), "/k": latest("k", 0), "/e": save, "/p": patch, "/s": save, "/later": func(r *Request) { save(r); r.AgeMs = 10 },
	} {
		written := sim.Plain(path)
		change(written)
		tab.Event(func() { tab.Written(written) })
	}
	w.Run()
	for i, c := range []*sim.Call{otherURL, disjoint, otherKey, step, entry, later} {
		assert.Equal(t, 200, c.Status, i)
	}
	assert.Equal(t, []int{502, 1}, []int{overlapping.Status, part.Attempts})
	assert.Equal(t, []Code{CodeOvertaken, CodeOvertaken}, []Code{replaced.Code, whole.Code})
}

func TestAPageThatHasBeenAwayRetriesNoWriteToAURL(t *testing.T) {
	w := sim.New(1, 10, sim.Until(1100, sim.Always(429, ""), sim.Working(0)))
	tab := w.Open(Config{})
	put, post := tab.Get("/n", save), tab.Get("/orders", write("POST", 0))
	w.RunFor(50)
	tab.Event(tab.Greet)
	w.Run()
	assert.Equal(t, []int{429, 200}, []int{put.Status, post.Status})
}

func TestAConflictWithItsOwnAttemptIsNotReportedAsOne(t *testing.T) {
	for want, answers := range map[int][]int{504: {504, 412}, 502: {502, 429, 412}, 412: {429, 412}, 200: {504, 200}} {
		w := sim.New(1, 10, statuses(answers...))
		c := w.Open(Config{}).Get("/n", save)
		w.Run()
		assert.Equal(t, want, c.Status, answers)
	}
}

func TestAnUnansweredWriteHoldsOthersBackForABoundedTime(t *testing.T) {
	upload := write("PUT", Ordered)
	for name, c := range map[string]struct {
		older, newer func(*Request)
		heldMs       Millis
		overtaken    bool
	}{
		"overwritten":             {save, save, StuckMs, true},
		"added to":                {save, patch, StuckMs, false},
		"with a bound of its own": {func(r *Request) { save(r); r.AttemptTimeoutMs = 2 * hourMs }, save, hourMs, false},
		"an upload":               {upload, patch, StuckUploadMs, false},
		"on a serial key":         {func(r *Request) { save(r); serial(r) }, save, hourMs, false},
	} {
		w := sim.New(1, 0, script(sim.Reply{Status: 502, WorkMs: hourMs}, sim.Reply{Status: 200}))
		tab := w.Open(Config{})
		older, newer := tab.Get("/n", c.older), tab.Get("/n", c.newer)
		w.Run()
		assert.InDelta(t, c.heldMs, newer.TookMs(), 1000, name)
		assert.Equal(t, c.overtaken, older.Code == CodeOvertaken, name)
		assert.Equal(t, c.heldMs < hourMs, older.Attempts == 1, "%s: a retry would undo the newer write", name)
	}
}

func TestASlowWriteThatHoldsNobodyBackIsLeftAlone(t *testing.T) {
	w := sim.New(1, 0, script(sim.Reply{Status: 502, WorkMs: 100_000}, sim.Reply{Status: 200}))
	c := w.Open(Config{}).Get("/n", save)
	w.Run()
	assert.True(t, c.OK())
}

func TestDisjointRangesGoTogether(t *testing.T) {
	w := sim.New(1, 0, sim.Working(1000))
	tab := w.Open(Config{})
	var ended []Millis
	for _, change := range []func(*Request){
		ranged(10, 19), ranged(0, 9), ranged(20, 29),
		ranged(5, 12), ranged(30, 39),
		save,
		ranged(0, 9), func(r *Request) { ranged(10, 19)(r); serial(r) },
		func(r *Request) { ranged(20, 29)(r); serial(r) },
	} {
		c := tab.Get("/file", change)
		c.Then = func() { ended = append(ended, c.TookMs()) }
	}
	w.Run()
	assert.InDeltaSlice(t, []Millis{1000, 1000, 1000, 2000, 2000, 3000, 4000, 4000, 5000}, ended, 10)
}

func TestRangesOnALatestKeyDoNotCollapse(t *testing.T) {
	w := sim.New(1, 0, sim.Working(10))
	tab := w.Open(Config{})
	first, second := tab.Get("/file", ranged(0, 9), latest("k", 50)), tab.Get("/file", ranged(10, 19), latest("k", 50))
	w.Run()
	assert.Equal(t, []int{1, 1}, attempts(first, second))
}

func TestAnAbortStopsAnUploadOnAKey(t *testing.T) {
	w := sim.New(1, 0, sim.Working(10_000))
	tab := w.Open(Config{})
	upload, small := tab.Get("/a", write("POST", 0), serial), tab.Get("/b", write("POST", Light), serial)
	tab.Event(func() { tab.Abort(1) })
	tab.Event(func() { tab.Abort(2) })
	assert.Equal(t, []int{0, 1}, []int{upload.Current, small.Current})
}

func TestLeavingSendsWhatWouldBeLost(t *testing.T) {
	w := sim.New(1, 0, sim.Under(sim.Always(429, "retry-after:9"), sim.Working(60_000), "/paused"))
	tab := w.Open(Config{})
	paused := tab.Get("/paused", save)
	w.RunFor(10)
	inFlight, skipped, last := tab.Get("/n", save), tab.Get("/n", save), tab.Get("/n", save)
	part, nextPart := tab.Get("/m", patch), tab.Get("/m", patch)
	step, nextStep := tab.Get("/s", save, serial), tab.Get("/s", save, serial)
	tab.Get("/stored", stored, held)
	behindStored := tab.Get("/stored", save)
	for id := range ID(9) {
		tab.Event(func() { tab.Rush(id, Leaving) })
	}
	tab.Event(func() { tab.Rush(10, Leaving) })
	assert.Equal(t, []int{2, 1, 0, 1, 1, 1, 1, 0, 0}, attempts(paused, inFlight, skipped, last, part, nextPart, step, nextStep, behindStored))
	assert.Equal(t, []Code{CodeOvertaken, CodeOvertaken}, []Code{inFlight.Code, skipped.Code})
	assert.Equal(t, []int{0, 1}, []int{inFlight.Current, part.Current}, "only a write that is overwritten is aborted")
}

func TestClosingLeavesAWriteToAFailingServerForThePageToAskAbout(t *testing.T) {
	w := sim.New(1, 10, sim.Always(503, ""))
	tab := w.Open(Config{})
	calls := tab.Job("/items/%d", 100, save)
	w.RunFor(100)
	tab.Event(func() { tab.Rush(100, Closing) })
	assert.Zero(t, calls[99].Attempts)
	tab.Event(func() { tab.Rush(100, Leaving) })
	assert.Equal(t, 1, calls[99].Attempts)
}

func TestAWriteThatHasBeenPassedIsNotSentAgain(t *testing.T) {
	t.Run("as the page was left", func(t *testing.T) {
		w := sim.New(1, 10, statuses(502))
		tab := w.Open(Config{})
		older := tab.Get("/n", save)
		tab.Get("/n", patch)
		tab.Event(func() { tab.Rush(2, Leaving) })
		w.Run()
		assert.Equal(t, 1, older.Attempts)
	})
	t.Run("by way of the save that it had replaced", func(t *testing.T) {
		upload := write("PUT", Ordered|Collapsible)
		w := sim.New(1, 0, script(sim.Reply{Status: 200, WorkMs: hourMs}, sim.Reply{Status: 200}))
		tab := w.Open(Config{})
		replaced := tab.Get("/n", upload, latest("k", 10))
		tab.Get("/n", upload, latest("k", 10))
		tab.Get("/n", patch)
		w.RunFor(2 * StuckUploadMs)
		tab.Event(func() { tab.Abort(2) })
		w.Run()
		assert.Zero(t, replaced.Attempts)
	})
}
