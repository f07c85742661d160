package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
	"github.com/flyball/flyball/wasm/internal/reach"
)

// What a governor hands to the next visit. docs/remember.md has the stored format.
const (
	// MaxRemembered bounds the limits that are stored.
	MaxRemembered = 64
	// rateKeptMs is how long a learned rate is kept: a sitting's worth of reloads, and short enough to follow a change.
	rateKeptMs = 3_600_000
	// saveGapMs spaces the saves while calls are under way, since storing blocks the page.
	saveGapMs = 1000

	rememberedPrefix, rememberedWrite = 1, 2
)

// memory says when a [Remember] is due.
type memory struct {
	_ list.Incomparable

	dirty, urgent bool
	savedAt       Millis
}

func (m *memory) changed(urgent bool) { m.dirty, m.urgent = true, m.urgent || urgent }

func (g *Governor) rememberIfDue() {
	if m := &g.memory; m.urgent && g.now > m.savedAt || g.now-m.savedAt >= saveGapMs || g.waiting+g.inFlight == 0 {
		*m = memory{savedAt: g.now}
		g.actions = append(g.actions, Action{Kind: Remember})
	}
}

// AppendMemory appends, as JSON, the keys of this governor's scopes and then a record of each limit in them that is
// worth keeping. clockMs is the time since the epoch.
func (g *Governor) AppendMemory(out []byte, clockMs float64) []byte {
	j := document(out)
	j.put("[[")
	g.scopes.all.Each(func(s *scope) { j.text("", s.key) })
	j.put("]")
	g.scopes.all.Each(func(s *scope) {
		s.limits.Remembered(g.now, func(key reach.Key, prefix bool, summary limit.Summary, savedAt Millis) {
			if summary.Remaining >= Screenful && hint.Unit(summary.Unit) < hint.Tokens {
				summary.ResetMs = 0 // a page's first answers will say as much, in good time
			}
			keepMs, kind := max(summary.PauseMs, summary.ResetMs), 0.0
			if summary.Span > 0 {
				keepMs = max(keepMs, rateKeptMs)
			}
			if prefix {
				kind += rememberedPrefix
			}
			if key.Write {
				kind += rememberedWrite
			}
			if savedAt+keepMs <= g.now {
				return
			}
			j.open("[")
			j.text("", s.key)
			j.text("", key.Path)
			savedAt += clockMs - g.now
			for _, number := range [...]float64{savedAt + keepMs, savedAt, kind} {
				j.number("", number, true)
			}
			for _, number := range summary.Numbers() {
				j.number("", *number, true)
			}
			j.put("]")
		})
	})
	j.put("]")
	return j
}

// Recall takes a record from [Governor.AppendMemory], saved ageMs ago. kind is its fifth element, and numbers the rest.
func (g *Governor) Recall(scope, path string, ageMs Millis, kind int, numbers []float64) {
	var summary limit.Summary
	for i, number := range summary.Numbers() {
		if i < len(numbers) && numbers[i] > 0 {
			*number = min(numbers[i], 1e15)
		}
	}
	if path != "" && path[0] == '/' && ageMs < Never {
		key := reach.Key{Path: ascii.Clone(path), Write: kind&rememberedWrite != 0}
		g.scopeKeyed(scope).limits.Recall(key, kind&rememberedPrefix != 0, &summary, g.now-max(ageMs, 0))
	}
}
