package governor_test

import (
	"encoding/json"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type scopeSnapshot struct {
	Name                                                  string
	Limit                                                 float64
	Queued, InFlight, PauseMs, OldestWaitMs, OutPerSecond float64
	DrainMs                                               *float64
	Reaches                                               []struct{ Path string }
}

func scopesOf(t *testing.T, tab *sim.Tab) (scopes []scopeSnapshot) {
	tab.Event(func() {})
	require.NoError(t, json.Unmarshal(tab.AppendScopes(nil), &scopes))
	return scopes
}

func TestSnapshotOfAThrottledJob(t *testing.T) {
	w := sim.New(1, 3, sim.Limited(&sim.Window{Limit: 20, Ms: 2000}, sim.IETF))
	tab := w.Open(Config{})
	tab.Job("/items/%d", 200)
	tab.Get("/", func(r *Request) { r.Scope = "a \"name\"\n" })
	w.RunFor(7800)
	scopes := scopesOf(t, tab)
	assert.Equal(t, "a \"name\"\n", scopes[1].Name)
	s := scopes[0]
	assert.Equal(t, "https://api.test", s.Name)
	assert.InDelta(t, 121, s.Queued, 1)
	assert.InDelta(t, 7800, s.OldestWaitMs, 1)
	assert.InDelta(t, 10, s.OutPerSecond, 1)
	assert.InDelta(t, 12_000, *s.DrainMs, 1500)
	assert.Equal(t, "/items/*", s.Reaches[0].Path)
	assert.Equal(t, ForQuota, tab.Why(200))
}
