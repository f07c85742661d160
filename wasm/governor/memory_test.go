package governor_test

import (
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func reloadedIntoAPause(t *testing.T, after sim.Server) (*sim.World, []*sim.Call, int) {
	t.Helper()
	w := sim.New(1, 10, sim.Until(2000, sim.Always(429, "retry-after:60"), after))
	tab := w.Open(Config{Remember: true})
	tab.Job("/items/%d", 20)
	w.RunFor(5000)
	tab, err := tab.Reload()
	require.NoError(t, err)
	before := len(w.Requests)
	calls := tab.Job("/items/%d", 20)
	w.RunFor(5000)
	return w, calls, len(w.Requests) - before
}

func TestARememberedPauseCostsOneProbe(t *testing.T) {
	_, _, sent := reloadedIntoAPause(t, sim.Always(429, "retry-after:55"))
	assert.Equal(t, 1, sent)
}

func TestARememberedPauseEndsIfTheProbePasses(t *testing.T) {
	_, calls, _ := reloadedIntoAPause(t, sim.Working(0))
	succeeded, lengthMs := sim.Summary(calls)
	assert.Equal(t, 20, succeeded)
	assert.Less(t, lengthMs, 100.0)
}

func TestNothingOfARequestButItsPathIsRemembered(t *testing.T) {
	w := sim.New(1, 10, sim.Always(429, "retry-after:600"))
	tab := w.Open(Config{Remember: true})
	tab.Get("/search?q=SECRET", as("SECRET"))
	tab.Get("/hooks/0123456789SECRET0123456789abcdef/send")
	tab.Get("/invites/abcdefSECRETghijkl")
	tab.Get("/a", func(r *Request) { r.Scope = "SECRET" })
	w.Run()
	assert.Contains(t, string(tab.Memory), "/search")
	assert.NotContains(t, string(tab.Memory), "SECRET")
}

func TestASecondVisitIsRefusedFarLessOften(t *testing.T) {
	share, err := sim.AfterReload(sim.Cells(sim.Limiters, 1000, 6))
	require.NoError(t, err)
	assert.LessOrEqual(t, share.Median, 0.5, "the benchmark holds a larger sample to a third")
}

func TestAPageIsNotPacedForTheSakeOfAnEarlierJob(t *testing.T) {
	for name, c := range map[string]struct{ job, page int }{"a proven rate": {300, 15}, "a guess": {45, 40}} {
		w := sim.New(1, 10, sim.Limited(&sim.Bucket{PerSecond: 2, Burst: 40}, sim.Bare(429)))
		tab := w.Open(Config{})
		tab.Job("/items/%d", c.job)
		w.Run()
		w.RunFor(30_000)
		page := tab.Job("/items/%d", c.page)
		w.Run()
		succeeded, lengthMs := sim.Summary(page)
		assert.Equal(t, c.page, succeeded, name)
		assert.Less(t, lengthMs, 500.0, "%s: paced, it would take seconds", name)
	}
}
