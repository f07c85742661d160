package feed

import (
	"math"
	"time"
)

const (
	// overdue is how long a request or a booking may take before it counts as backlog.
	overdue = 1500 * time.Millisecond
	// longestTrend is the most intervals over which a trend is looked for: ten seconds.
	longestTrend = 20
	// When n items come and n go, chance alone moves a backlog by about √2n. A trend is nearly three times that, and
	// more than one or two items.
	chancePerRoot, leastChange = 4, 2
)

// trend is where a backlog is going, from best to worst.
type trend int

const (
	none trend = iota
	draining
	stuck
	growing
)

// flow counts the work that has ever been taken in, finished, and dropped unfinished.
type flow struct {
	at                    time.Time
	in, finished, dropped float64
}

// backlog follows one kind of work: requests, or bookings.
type backlog struct {
	recent []flow

	overdue int
	trend   trend
	// since is when it last had nothing overdue.
	since time.Time
	// left is how long it will take to clear, while it is draining.
	left time.Duration
}

// follow takes the newest counts. The shortest span that shows more than chance gives the trend, so a sharp turn is
// seen at once and a slow drift is seen too. Only finished work drains a backlog: callers who give up are no progress.
func (b *backlog) follow(now flow, overdue int) {
	b.recent = append(b.recent[max(0, len(b.recent)-longestTrend):], now)
	if b.overdue = overdue; overdue == 0 || b.since.IsZero() {
		b.since = now.at
	}
	if overdue == 0 {
		b.trend = none
		return
	}
	b.trend = stuck
	for i := len(b.recent) - 1 - window; i >= 0 && b.trend == stuck; i-- {
		then := b.recent[i]
		in, finished, dropped := now.in-then.in, now.finished-then.finished, now.dropped-then.dropped
		switch {
		case exceeds(finished, in):
			waiting := now.in - now.finished - now.dropped
			b.trend, b.left = draining, time.Duration(float64(now.at.Sub(then.at))*waiting/(finished-in))
		case exceeds(in, finished+dropped):
			b.trend = growing
		}
	}
}

// exceeds reports whether one count is above another by more than chance.
func exceeds(a, b float64) bool { return a-b > leastChange+chancePerRoot*math.Sqrt(max(0, b)) }
