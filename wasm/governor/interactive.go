package governor

import "math"

const (
	// interactiveMs is how long after a high-priority call another is expected.
	interactiveMs = 10_000
	// firstInteractiveGapMs is the gap assumed between such calls until there have been two.
	firstInteractiveGapMs = 1000
	// reservedShare is the most of a quota that is kept back for them.
	reservedShare = 0.25
)

// interactive tracks high-priority calls, so that a little room can be kept for the next.
type interactive struct {
	until Millis
	gapMs Millis
}

func (i *interactive) mark(now Millis) {
	if i.until > now {
		i.gapMs = (i.gapMs + max(1, now-(i.until-interactiveMs))) / 2
	} else {
		i.gapMs = firstInteractiveGapMs
	}
	i.until = now + interactiveMs
}

// reserve is how much of a quota of limit to keep for the calls expected before it returns at resetAt.
func (i *interactive) reserve(limit float64, now, resetAt Millis) float64 {
	if i.until <= now || resetAt <= now {
		return 0
	}
	return min(math.Ceil((resetAt-now)/i.gapMs), math.Floor(limit*reservedShare))
}
