package governor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAutoDebounceSpendsOnlySpareCapacity(t *testing.T) {
	for _, gapMs := range []Millis{30, 120, 240, 450, 999} {
		unheard := autoDebounce(gapMs, 0, false)
		assert.GreaterOrEqual(t, unheard, Millis(plainDebounceMs))
		assert.Zero(t, autoDebounce(gapMs, spareLevel, true))
		assert.GreaterOrEqual(t, autoDebounce(gapMs, 1, true), unheard)
		assert.LessOrEqual(t, autoDebounce(gapMs, 1, true), Millis(longestDebounceMs))
		for level := 0.0; level < 1; level += 0.05 {
			step := autoDebounce(gapMs, level+0.05, true) - autoDebounce(gapMs, level, true)
			assert.InDelta(t, 50, step, 50, "the wait rises with the level, and has no cliff")
		}
	}
}
