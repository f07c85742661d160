package limit

import (
	"math"

	"github.com/flyball/flyball/wasm/internal/list"
)

const (
	// expectedMs is how long after a high-priority call another is expected: a pause between two searches.
	expectedMs = 10_000
	// firstGapMs is the gap assumed between such calls until there have been two.
	firstGapMs = 1000
	// reservedShare is the most of a quota that is kept back for them, so that a job loses little if they do not come.
	reservedShare = 0.25
)

// Reserve tracks high-priority calls, so that a little room can be kept for the next.
type Reserve struct {
	_ list.Incomparable

	// Until is when no more are expected.
	Until Millis
	gapMs Millis
}

// Mark notes a call.
func (r *Reserve) Mark(now Millis) {
	if r.Until > now {
		r.gapMs = (r.gapMs + max(1, now-(r.Until-expectedMs))) / 2
	} else {
		r.gapMs = firstGapMs
	}
	r.Until = now + expectedMs
}

// calls is how many to keep room for, out of a quota of limit that returns at resetAt.
func (r *Reserve) calls(limit float64, now, resetAt Millis) float64 {
	if r.Until <= now || resetAt <= now {
		return 0
	}
	return min(math.Ceil((resetAt-now)/r.gapMs), math.Floor(limit*reservedShare))
}
