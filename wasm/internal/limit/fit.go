package limit

import (
	"math"

	"github.com/flyball/flyball/wasm/hint"
)

// Two waits are alike if both are under shortWaitMs, or within waitRatio of each other. Servers spread their waits.
const shortWaitMs, waitRatio = 10_000, 4

// Refusals are few if fewShare times as many calls have passed.
const fewShare = 3

// Fit is how well an answer to another path suits a limit.
type Fit uint8

const (
	// Foreign cannot be this limit's doing.
	Foreign Fit = iota
	// OtherPolicy announces only quotas that this limit does not have.
	OtherPolicy
	// Unknown says nothing either way.
	Unknown
	// SameTrouble was turned back in the same way, at the same time.
	SameTrouble
	// SameCount continues one of this limit's quotas.
	SameCount
)

func alikeWaits(a, b Millis) bool { return max(a, b) <= max(shortWaitMs, waitRatio*min(a, b)) }

// Fit compares an answer with what the limit knows.
func (l *Limit) Fit(f *Attempt, a *Answer, now Millis) Fit {
	fit := Unknown
	if len(a.Quotas) > 0 {
		fit = OtherPolicy
	}
	for i := range a.Quotas {
		if q := l.quotaLike(&a.Quotas[i]); q != nil {
			if fit = max(fit, q.fit(f, &a.Quotas[i], a.Result.Bad(), now)); fit == OtherPolicy {
				return Foreign
			}
		}
	}
	switch {
	case !a.Result.Bad() || fit == OtherPolicy && len(l.quotas) > 0 || fit > OtherPolicy && a.Spent():
		return fit
	case a.WaitMs == 0 && l.StatedUntil(&Demand{}, now) > now+shortWaitMs:
		return Foreign
	case a.WaitMs > 0 && (!alikeWaits(a.WaitMs, l.pausedUntil-now) || l.pausedUntil <= now && l.pace.state == Open && !l.wall.standing && fit == Unknown):
		return Foreign // a lock on one path, until another shows the same
	case l.Troubled(now):
		return max(fit, SameTrouble)
	}
	return fit
}

func (q *quota) fit(f *Attempt, heard *hint.Quota, refused bool, now Millis) Fit {
	leftMs, overlapped := q.resetAt-now, f.SentAt <= q.heard.at
	switch {
	case leftMs <= 0 || q.bucket:
		return SameCount
	case !overlapped && leftMs > 2*secondMs && heard.Remaining > q.remaining+math.Ceil(max(q.limit, heard.Remaining)*(now-q.heard.at)/leftMs):
		return OtherPolicy // higher than this count could have become
	case alikeWaits(heard.ResetMs, leftMs) && (heard.Remaining < q.remaining || refused && heard.Remaining == 0 || overlapped && heard.Remaining != q.remaining):
		return SameCount
	}
	return Unknown
}

// Troubled reports whether calls are being turned back, or would be but for what has been learned.
func (l *Limit) Troubled(now Millis) bool {
	return l.pausedUntil > now || l.wall.standing || l.pace.state != Open || l.troubleAt > 0 && now-l.troubleAt < forgetMs/2
}

// Paused reports whether the server has asked for a wait that is not over.
func (l *Limit) Paused(now Millis) bool { return l.pausedUntil > now }

// Walled reports whether a wall stands.
func (l *Limit) Walled() bool { return l.wall.standing }

// WalledAt is when it rose.
func (l *Limit) WalledAt() Millis { return l.wall.rose.at }

// Failing reports whether that is a wall of failures, not refusals.
func (l *Limit) Failing() bool { return l.wall.standing && l.wall.cause != Refused && !l.wall.stated }

// Exceptional reports whether the calls that were told to wait may be exceptions: they are few beside those that
// passed, and waiting has not been seen to help.
func (l *Limit) Exceptional(now Millis) bool {
	p := &l.pace
	return l.pausedUntil > now && l.toldAt < l.troubleAt && (p.proofs == 0 || p.doubts > 0) && p.used() >= fewShare*float64(len(l.wall.misses))
}
