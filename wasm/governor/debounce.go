package governor

import (
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/list"
)

const (
	// plainDebounceMs is the usual fixed debounce. Without word from the server, "auto" is never shorter, and so
	// never sends more.
	plainDebounceMs = 300
	// plainGaps stretches that for a slow typist, whose keys would otherwise each be sent, up to longestDebounceMs.
	plainGaps = 1.5

	// Up to spareLevel the server has room for every key. From there the wait grows, and reaches busyGaps of the
	// typist's own gaps at busyLevel. It never passes longestDebounceMs, which leaves a full server's queue the
	// rest of a second; a request that is superseded in that queue costs the server nothing either.
	spareLevel        = 0.3
	busyLevel         = 0.95
	busyGaps          = 2.5
	longestDebounceMs = 600

	// longestUnsavedMs bounds what a crash takes from someone who types without a pause.
	longestUnsavedMs = 5000

	// usualGapMs is assumed until a typist has been heard. A gap over longestGapMs is a pause for thought.
	usualGapMs   = 200
	longestGapMs = 1000
	// gapWeight is the newest gap's share of the running mean.
	gapWeight = 0.3
)

// typists remembers the cadence of the most recently used keys. A page has few boxes, and one person.
type typists [16]typist

type typist struct {
	_ list.Incomparable

	key    uint32
	lastAt Millis
	gapMs  Millis
}

// press records a call on a key and returns the typist's usual gap between calls.
func (ts *typists) press(key string, at Millis) Millis {
	id, t := ascii.Hash(key), &ts[0]
	for i := range ts {
		if ts[i].key == id && ts[i].gapMs > 0 {
			t = &ts[i]
			if gap := at - t.lastAt; gap < longestGapMs {
				t.gapMs += gapWeight * (max(gap, 1) - t.gapMs)
			}
			t.lastAt = at
			return t.gapMs
		}
		if ts[i].lastAt < t.lastAt || ts[i].gapMs == 0 {
			t = &ts[i]
		}
	}
	*t = typist{key: id, lastAt: at, gapMs: usualGapMs}
	return t.gapMs
}

// debounce sets when a new call with a Latest key may go. older is the call before it on that key, or nil.
func (g *Governor) debounce(c, older *call, r *Request, madeAt Millis) {
	gapMs := g.typists.press(r.Latest, madeAt)
	waitMs, longestMs := r.DebounceMs, Never
	if waitMs < 0 {
		if c.is(Write) {
			longestMs = longestUnsavedMs
		}
		waitMs = g.autoWait(c, gapMs)
	}
	c.debounceFrom = madeAt
	if older != nil && older.untried() && (older.state == sleeping || older.notBefore > g.now) {
		c.debounceFrom = older.debounceFrom
	}
	c.notBefore = min(madeAt+waitMs, c.debounceFrom+orDefault(r.MaxWaitMs, longestMs))
}

// autoWait is the wait of a call whose debounce is "auto".
func (g *Governor) autoWait(c *call, gapMs Millis) Millis {
	if ls := c.scope.levels; ls != nil && !c.is(Write) {
		c.flags |= followsLevel
		if own := ls.of(c.route(), g.now); own != nil {
			return autoDebounce(gapMs, own.value, true)
		}
		if ls.sendsProbe(c, g.now) {
			return 0
		}
	}
	return autoDebounce(gapMs, 0, false)
}

// autoDebounce spends only capacity that the server has said is spare.
func autoDebounce(gapMs Millis, level float64, heard bool) Millis {
	if !heard {
		return clamp(plainGaps*gapMs, plainDebounceMs, longestDebounceMs)
	}
	busy := clamp((level-spareLevel)/(busyLevel-spareLevel), 0, 1)
	// A wait much shorter than a gap saves no request and only delays the last, so it grows slowly at first.
	return busy * busy * clamp(busyGaps*gapMs, plainDebounceMs, longestDebounceMs)
}

func (g *Governor) endDebounce(c *call) {
	if c.untried() {
		c.notBefore = min(c.notBefore, g.now)
		if c.state == sleeping {
			g.advance(c)
		}
	}
}

func clamp(value, low, high float64) float64 { return min(max(value, low), high) }
