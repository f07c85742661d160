// Package writes_test has two users make random writes of every kind in two tabs of Chromium, through reloads,
// closes, Back, sign-ins, outages and lost answers, and checks what the server applied.
package writes_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	runs      = flag.Uint64("runs", 2, "how many seeds to run")
	steps     = flag.Int("steps", 70, "the actions in a run")
	kills     = flag.Bool("kill", false, "also kill the browser")
)

// write is what the user did, and what became of it.
type write struct {
	id         int
	kind, user string
	durable    bool
	// life names the page that made it.
	life string
	// warned means that the browser asked before that page was left, and crashed that it was killed.
	warned, crashed bool

	told     string
	attempts int
	failed   bool
}

func (w *write) String() string { return fmt.Sprintf("%+v", *w) }

func (w *write) replaces(older *write) bool {
	return w.id > older.id && w.kind == older.kind && w.user == older.user && (w.kind == "note" || w.kind == "doc")
}

func TestRandomWrites(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			u := newUser(t, seed)
			for range *steps {
				u.act()
			}
			writes, effects := u.finish()
			checkEffects(t, writes, effects)
			t.Log(len(writes), "writes:", checkFates(t, writes, effects))
		})
	}
}

// checkEffects holds the server's side: once, as its own user, and in order.
func checkEffects(t *testing.T, writes []*write, effects []effect) {
	for i, e := range effects {
		require.Positive(t, e.id, "a request came without its body")
		w := writes[e.id-1]
		assert.Equal(t, w.user, e.user, "sent as another user: %v", w)
		for _, before := range effects[:i] {
			earlier := writes[before.id-1]
			switch {
			case earlier == w:
				// Without a key the server cannot tell a PUT's retry, which changes nothing.
				assert.True(t, !w.durable && (w.kind == "doc" || w.kind == "note"), "applied twice: %v", w)
			case earlier.replaces(w):
				concurrent := e.heard < earlier.id && earlier.life != w.life && (!w.durable || !earlier.durable)
				assert.True(t, concurrent || before.leaving && !w.durable || w.warned && !w.durable, "%v undid %v", w, earlier)
			case earlier.id > w.id && w.kind == "step" && earlier.kind == "step" && w.user == earlier.user:
				assert.False(t, earlier.life == w.life && !w.crashed && !w.warned || w.durable && earlier.durable, "%v came after %v", w, earlier)
			}
		}
	}
}

// checkFates holds the user's side: nothing is lost in silence. It returns how many writes met each fate.
func checkFates(t *testing.T, writes []*write, effects []effect) map[string]int {
	fates := map[string]int{}
	for _, w := range writes {
		newer := func(applied bool) bool {
			return slices.ContainsFunc(writes, func(other *write) bool {
				return other.replaces(w) && (!applied || slices.ContainsFunc(effects, func(e effect) bool { return e.id == other.id }))
			})
		}
		fate := ""
		switch {
		case slices.ContainsFunc(effects, func(e effect) bool { return e.id == w.id }):
			fate = "applied"
		case w.told == "200":
			assert.True(t, w.kind == "note" && newer(true), "told that it was saved: %v", w)
			fate = "replaced"
		case w.failed:
			assert.True(t, newer(false), "failed with nothing to overtake it: %v", w)
			fate = "listed as failed"
		case w.told != "" && !w.durable:
			fate = "told"
		case newer(false) && (w.kind == "note" || !w.durable):
			fate = "replaced"
		case w.warned:
			fate = "warned"
		case w.durable:
			assert.Fail(t, "a durable write was lost", "%v", w)
		case w.crashed:
			fate = "lost in a crash"
		case w.attempts == 1:
			// As with fetch: the page went while its first attempt was on its way, and the server turned that back.
			fate = "answered too late"
		default:
			assert.Fail(t, "lost in silence", "%v", w)
		}
		fates[fate]++
	}
	assert.Positive(t, fates["applied"])
	return fates
}
