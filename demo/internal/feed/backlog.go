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
	// A trend is a change of this many standard errors, and of more than an item or two.
	standardErrors, leastChange = 5, 2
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

func (f flow) waiting() float64 { return f.in - f.finished - f.dropped }

// progress rises while work finishes faster than it comes.
func (f flow) progress() float64 { return f.finished - f.in }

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

// follow takes the newest counts. It looks for a trend over the shortest span first, so that a sharp turn is seen at
// once and a slow drift is seen too. Only finished work drains a backlog: callers who give up are no progress.
func (b *backlog) follow(now flow, overdue int) {
	b.recent = append(b.recent[max(0, len(b.recent)-longestTrend):], now)
	if b.overdue = overdue; overdue == 0 || b.since.IsZero() {
		b.since = now.at
	}
	if b.trend, b.left = none, 0; overdue == 0 {
		return
	}
	b.trend = stuck
	for from := len(b.recent) - 1 - window; from >= 0 && b.trend == stuck; from-- {
		span := b.recent[from:]
		switch {
		case rises(span, flow.progress):
			gained := now.progress() - span[0].progress()
			b.trend, b.left = draining, time.Duration(float64(now.at.Sub(span[0].at))*now.waiting()/gained)
		case rises(span, flow.waiting):
			b.trend = growing
		}
	}
}

// rises reports whether value has risen over span by more than its unevenness explains, and has not since levelled off.
func rises(span []flow, value func(flow) float64) bool {
	steps := len(span) - 1
	rise, lately := value(span[steps])-value(span[0]), value(span[steps])-value(span[steps-window])
	mean, squares := rise/float64(steps), 0.0
	for i := range steps {
		squares += math.Pow(value(span[i+1])-value(span[i])-mean, 2)
	}
	return rise > leastChange+standardErrors*math.Sqrt(squares) && lately >= mean*window/3
}
