package governor_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

var stored = write("PUT", Ordered|Collapsible|Light|Keyed|Durable)

func held(r *Request) { r.Flags |= Held }

func TestVerdicts(t *testing.T) {
	inAMinute := fmt.Sprint((sim.EpochMs + 61_000) / 1000)
	for _, c := range []struct {
		status int
		fields string
		want   Verdict
	}{
		{204, "", Accepted}, {422, "", Failed}, {403, "", Failed}, {403, "retry-after:0", Failed}, {404, "", Failed},
		{500, "x-should-retry:false", Failed}, {0, "", Strayed}, {304, "", Strayed},
		{500, "", Again}, {401, "", Again}, {408, "", Again}, {409, "", Again}, {429, "", Again}, {NetworkError, "", Again}, {Threw, "", Again},
		{500, "retry-after:60", Paused}, {429, "retry-after:" + inAMinute, Paused},
	} {
		w := sim.New(1, 10, script(sim.Reply{Status: c.status, Fields: c.fields}, sim.Reply{Status: 200}))
		call := w.Open(Config{}).Get("/n", stored)
		w.Run()
		assert.Equal(t, c.want, call.Verdicts[0], c)
		if c.want == Paused {
			assert.InDelta(t, 70_000, call.TookMs(), 11_000, c)
		}
	}
}

func TestAStoredWriteWaitsForASpentQuota(t *testing.T) {
	spent := sim.Reply{Status: 403, Fields: "x-ratelimit-remaining:0\nx-ratelimit-limit:60\nx-ratelimit-reset:3600"}
	w := sim.New(1, 10, sim.Until(hourMs, script(spent), sim.Working(0)))
	c := w.Open(Config{}).Get("/n", stored)
	w.Run()
	assert.Contains(t, c.Verdicts, Paused)
	assert.Equal(t, []int{2, 200}, []int{c.Attempts, c.Status})
}

func TestAConflictThatLastsFails(t *testing.T) {
	w := sim.New(1, 10, statuses(409))
	c := w.Open(Config{}).Get("/n", stored)
	w.Run()
	assert.Equal(t, []Verdict{Again, Again, Again, Failed}, c.Verdicts)
}

func TestARepeatedDeleteThatFindsNothingIsDone(t *testing.T) {
	for want, answers := range map[Verdict][]int{Accepted: {504, 404}, Failed: {404}} {
		w := sim.New(1, 10, statuses(answers...))
		c := w.Open(Config{}).Get("/n", stored, write("DELETE", 0))
		w.Run()
		assert.Equal(t, want, c.Verdicts[len(c.Verdicts)-1])
	}
}

func TestStoredWritesOutlastAnOutageAndSpareTheServer(t *testing.T) {
	for seed, size := range []int{1, 10, 100, 1000, 5000} {
		w := sim.New(uint64(seed), 10, sim.Until(hourMs, sim.Always(503, ""), sim.Working(10)))
		calls := w.Open(Config{}).Job("/items/%d", size, stored)
		w.Run()
		for _, c := range calls {
			assert.Equal(t, Accepted, c.Verdicts[len(c.Verdicts)-1])
			assert.Less(t, c.EndedAt, hourMs+120_000.0)
		}
		assert.Less(t, w.Refusals, min(150*size, 3600+4*size), "about one request a second, however many wait")
	}
}

func TestStoredWritesLeaveTheQueueToOthers(t *testing.T) {
	w := sim.New(1, 10, sim.Working(10))
	tab := w.Open(Config{MaxQueue: 2, Concurrency: 1})
	entries, reads := tab.Job("/items/%d", 10, stored, held), tab.Job("/reads/%d", 4)
	w.Run()
	assert.Equal(t, []bool{false, true, false}, []bool{entries[9].Ended, reads[2].OK(), reads[3].OK()})
}

func TestAStoredWriteIsReplacedOnlyByOneThatIsStored(t *testing.T) {
	w := sim.New(1, 10, sim.Working(10))
	tab := w.Open(Config{})
	older, newer := tab.Get("/n", stored, latest("k", 500)), tab.Get("/n", stored, latest("k", 500), held)
	plain := tab.Get("/n", save, latest("k", 500))
	assert.Empty(t, older.Verdicts)
	tab.Event(func() { tab.Update(2, 0, Default) })
	w.Run()
	assert.Equal(t, []Verdict{Replaced}, older.Verdicts)
	assert.Equal(t, []int{0, 1, 1}, attempts(older, newer, plain))
}

func TestACorrectionOvertakesAStoredWrite(t *testing.T) {
	for _, afterMs := range []Millis{0, hourMs} {
		w := sim.New(1, 10, sim.Always(500, ""))
		tab := w.Open(Config{})
		older := tab.Get("/n", stored)
		w.RunFor(afterMs)
		newer := tab.Get("/n", save)
		w.RunFor(2000)
		assert.Equal(t, Overtaken, older.Verdicts[len(older.Verdicts)-1])
		assert.Equal(t, 1, newer.Attempts)
	}
}

func TestRequeueMakesRoomForAnOlderEntry(t *testing.T) {
	w := sim.New(1, 0, sim.Working(100))
	tab := w.Open(Config{})
	newer, older := tab.Get("/n", save, held), tab.Get("/n", stored)
	tab.Event(func() { tab.Requeue(1); tab.Update(1, 0, Default) })
	w.Run()
	assert.Less(t, older.EndedAt, newer.EndedAt)
}

func TestCancelAndFlushLeaveAnEntryThatWasTried(t *testing.T) {
	w := sim.New(1, 10, script(sim.Reply{Status: 500, Fields: "retry-after:600"}, sim.Reply{Status: 200}))
	tab := w.Open(Config{})
	c := tab.Get("/n", stored, latest("k", 0))
	w.RunFor(100)
	tab.Event(func() { tab.Steer(Flush, "k"); tab.Steer(Cancel, "k"); tab.Steer(Cancel, "") })
	w.Run()
	assert.Equal(t, []Verdict{Paused, Accepted}, c.Verdicts)
	assert.Greater(t, c.TookMs(), 600_000.0)
}

func TestOvertakingWaitsUntilBothWritesAreSureToBeOurs(t *testing.T) {
	elsewhere := func(r *Request) { r.Flags |= Held | Repeated }
	for name, c := range map[string]struct {
		newer                func(*Request)
		olderHeld, overtaken bool
	}{
		"not yet stored":           {held, false, false},
		"stored by another tab":    {elsewhere, false, true},
		"the older is not our own": {save, true, false},
	} {
		w := sim.New(1, 10, sim.Always(500, ""))
		tab := w.Open(Config{})
		older := tab.Get("/n", stored)
		w.RunFor(60_000)
		if c.olderHeld {
			tab.Event(func() { tab.Update(1, Held, Default) })
		}
		tab.Get("/n", stored, c.newer)
		assert.Equal(t, c.overtaken, slices.Contains(older.Verdicts, Overtaken), name)
	}
}

func TestASlowStoredWriteIsNotCutShortForEver(t *testing.T) {
	w := sim.New(1, 10, sim.Working(45_000))
	tab := w.Open(Config{})
	slow, next := tab.Get("/n", stored), tab.Get("/n", patch)
	w.RunFor(300_000)
	assert.Equal(t, []int{2, 200, 200}, []int{slow.Attempts, slow.Status, next.Status})
}

func TestAStoredWriteThatIsHurriedBacksOffAfresh(t *testing.T) {
	w := sim.New(1, 10, sim.Always(500, ""))
	tab := w.Open(Config{})
	c := tab.Get("/n", stored)
	w.RunFor(hourMs)
	before := c.Attempts
	tab.Event(func() { tab.Update(1, 0, 0) })
	w.RunFor(2000)
	assert.Equal(t, before+2, c.Attempts)
}
