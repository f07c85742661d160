package governor

const (
	// levelFreshMs is how long a level is believed: long enough to span the pause between two searches.
	levelFreshMs = 15_000
	// levelSmoothingMs is the time over which readings are averaged, so that one answer does not swing the client.
	levelSmoothingMs = 500
)

// level is the load that a scope's server reports.
type level struct {
	value   float64
	heardAt Millis
	heard   bool
}

func (l *level) current(now Millis) (float64, bool) {
	if !l.heard || now-l.heardAt > levelFreshMs {
		return 0, false
	}
	return l.value, true
}

// hear takes a reading. One that may have come from a cache can only raise a fresh level.
func (l *level) hear(value float64, cached bool, now Millis) {
	known, fresh := l.current(now)
	if cached && (!fresh || value <= known) {
		return
	}
	if fresh {
		value = known + (value-known)*clamp((now-l.heardAt)/levelSmoothingMs, 0.1, 1)
	}
	l.value, l.heard = value, true
	if !cached {
		l.heardAt = now
	}
}
