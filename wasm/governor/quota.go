package governor

import (
	"math"

	"github.com/flyball/flyball/wasm/hint"
)

const (
	// resetGrainMs is the usual precision of a reset: whole seconds.
	resetGrainMs = 1000
	// overtakeMs is how much earlier than an answered request another may have left and still arrive after it.
	overtakeMs = 1000
	// slackStepMs is added to resets each time one proves early, as it does when a server rounds down.
	slackStepMs = 500
	// timerSlackMs is how late a timer usually is. Without allowing for it, a length measured each time would creep up.
	timerSlackMs = 1
)

// quota paces a reach from what its server announces on successful responses, so that the limit is never hit.
type quota struct {
	announced bool
	limit     float64
	// remaining is the server's figure. spare is that, less the requests it may not have counted.
	remaining, spare float64
	heardAt          Millis
	// resetAt is 0 from when a window is taken to have ended, at rolledAt, until the next is heard of.
	resetAt, rolledAt Millis
	slackMs           Millis

	// openedAt is when the window's first request left. Windows have been seen to outlast tooShortMs, and to be over
	// by enoughMs, if that is not 0. waited means that the quota has run out before.
	openedAt             Millis
	tooShortMs, enoughMs Millis
	waited               bool
}

func (q *quota) opensAt(r *reach, reserving *interactive, stalledAt, now Millis) Millis {
	if !q.announced {
		return 0
	}
	q.roll(now)
	switch {
	case q.spare <= 0 && q.resetAt > now:
		return q.resetAt
	case q.spare <= 0 && r.inFlight > 0:
		return stalledAt
	case reserving != nil && q.spare > 0 && q.spare <= reserving.reserve(max(q.limit, q.remaining), now, q.resetAt):
		// The reserve shrinks by one for each expected call that does not come.
		return min(reserving.until, max(now+1, q.resetAt-(q.spare-1)*reserving.gapMs))
	case reserving != nil && q.spare == 1 && r.backlog > 1:
		return q.scoutAt()
	}
	return 0
}

// scoutAt is when a job spends the last of the quota. A reset that is rounded up hides up to a second of every
// window. A request kept back until the window may be over finds out, and cannot be refused either way.
func (q *quota) scoutAt() Millis {
	statedMs := q.resetAt - q.openedAt
	if !q.waited || q.resetAt == 0 || q.limit == 0 {
		return 0
	}
	low, high := max(q.tooShortMs, statedMs-resetGrainMs), statedMs
	if q.enoughMs > 0 {
		high = min(high, q.enoughMs)
	}
	if high-low > high*precision {
		high = (low + high) / 2
	}
	if statedMs-high <= statedMs/q.limit { // the request that a window goes without is worth more
		return 0
	}
	return q.openedAt + high
}

// scouted takes the answer to the last request of a window.
func (q *quota) scouted(f *flight, restored bool) {
	lengthMs := f.sentAt - q.openedAt
	if restored {
		q.enoughMs, q.openedAt = lengthMs-timerSlackMs, f.sentAt
	} else if q.tooShortMs = max(q.tooShortMs, lengthMs); q.enoughMs <= q.tooShortMs {
		q.enoughMs = 0
	}
}

// roll starts a new window. Right at the reset only one request goes, to learn what the server really restored.
func (q *quota) roll(now Millis) {
	if q.resetAt == 0 || now < q.resetAt {
		return
	}
	if now-q.resetAt > resetGrainMs {
		q.spare = max(q.spare, q.limit, DefaultSlots*boolTo(q.limit == 0))
	}
	q.waited = q.waited || q.remaining == 0
	q.spare, q.rolledAt, q.resetAt = max(q.spare, 1), q.resetAt, 0
}

// begin reports whether a start is the last of a window.
func (q *quota) begin(now Millis) bool {
	q.roll(now)
	q.spare--
	return q.spare == 0 && q.remaining == 1 && q.resetAt != 0
}

// spentUntil is when the quota returns, if the server has said that none is left.
func (q *quota) spentUntil(now Millis) Millis {
	if q.announced && q.remaining == 0 && q.resetAt > now {
		return q.resetAt
	}
	return 0
}

// hear takes the quota from f's response. Responses overtake each other, so within a window the lowest figure
// stands, unless f left after that figure was heard and so knows better.
func (q *quota) hear(f *flight, heard *hint.Quota, uncounted float64, now Millis) {
	q.roll(now)
	if f.sentAt < q.rolledAt && q.resetAt != 0 && heard.Remaining < q.remaining && heard.ResetMs <= resetGrainMs {
		return // the last of the window before
	}
	resetMs := Millis(resetGrainMs)
	if heard.HasReset {
		resetMs = heard.ResetMs
	}
	resetAt := now + resetMs + q.slackMs
	if f.scouts {
		q.scouted(f, heard.Remaining > 0)
	} else if q.resetAt == 0 {
		q.openedAt = f.sentAt
	}
	switch {
	case q.resetAt == 0 || f.sentAt+resetMs-resetGrainMs > q.resetAt, heard.Remaining > q.remaining && f.sentAt > q.heardAt:
		q.remaining, q.resetAt, q.heardAt = heard.Remaining, resetAt, now
	case heard.Remaining <= q.remaining:
		// Each rounded-up reset is an upper bound, so the earliest is the closest.
		q.remaining, q.resetAt, q.heardAt = heard.Remaining, min(q.resetAt, resetAt), now
	}
	q.limit, q.spare = heard.Limit, q.remaining-uncounted
}

func (q *quota) refused(f *flight, waitMs, now Millis) {
	if q.resetAt == 0 && f.sentAt-q.rolledAt < resetGrainMs && waitMs <= resetGrainMs {
		q.slackMs = min(q.slackMs+slackStepMs, resetGrainMs)
	}
	q.remaining, q.spare, q.heardAt, q.resetAt = 0, 0, now, now+max(waitMs, slackStepMs*boolTo(waitMs == 0))
}

// continues reports whether another path's figure could be the next from the same counter.
func (q *quota) continues(f *flight, heard *hint.Quota, now Millis) bool {
	if !q.announced {
		return false
	}
	if q.resetAt <= now {
		return heard.Limit == q.limit
	}
	overlapped := f.sentAt <= q.heardAt
	return alike(heard.ResetMs, q.resetAt-now) && (heard.Remaining < q.remaining || overlapped && heard.Remaining != q.remaining)
}

// excludes reports whether another path's figure is higher than this counter could have become.
func (q *quota) excludes(f *flight, heard *hint.Quota, now Millis) bool {
	leftMs := q.resetAt - now
	if !q.announced || f.sentAt <= q.heardAt || leftMs <= 2*resetGrainMs {
		return false
	}
	refilled := math.Ceil(max(q.limit, heard.Remaining) * (now - q.heardAt) / leftMs)
	return heard.Remaining > q.remaining+refilled
}
