package limit

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/list"
)

const (
	// overtakeMs is how much earlier than an answered request another may have left and still arrive after it.
	overtakeMs = 1000
	// A job keeps a quota's last call back for keepGaps of its gaps, within keepMs and keepShare of its window. That
	// call's answer shows, at no risk, whether the quota drips back or returns only at its reset.
	keepGaps, keepMs, keepShare = 2, 100, 0.125
	// A bucket that is full again sooner than whole seconds can say is taken to refill quickGain faster each round
	// trip that finds it so, and quickCut as fast after a refusal: gently up and firmly down, as refusals cost a second.
	quickGain, quickCut = 0.25, 0.6
	// costMemory is the weight that past calls keep in the mean cost, which so follows about the last thirty.
	costMemory = 0.97
	// The dearest call is remembered for longer under a bucket, where room that is kept free is not lost at a reset.
	windowMemory, bucketMemory = 0.9, 0.99
	// costTolerance is how far rounded counts may put a call's cost above the app's figure before they are believed.
	costTolerance = 1.2
	// A refusal with under lowShare of a quota left is put down to the call's cost, where that is unknown.
	lowShare = 0.25
	// vagueBacklog is the fewest waiting calls for which it is worth risking a refusal to beat a vague reset.
	vagueBacklog = 8
)

// quota is one announced policy.
type quota struct {
	_ list.Incomparable

	unit  hint.Unit
	limit float64
	// remaining is the server's figure for the call that left at seenAt, and came at heard. spare is that,
	// less the calls that it had not yet counted. rolled means that the reset has passed since.
	remaining, spare float64
	seenAt, resetAt  Millis
	heard            moment
	rolled           bool
	// earlyAt is when the window may really end, if its reset was rounded up from a clock that was rounded down.
	earlyAt Millis
	// slackMs is added to resets once one has proved early, as it does when a server rounds down.
	slackMs Millis

	// At most deepest has been used, and longestMs has been stated to restore it. A bucket restores it steadily,
	// and boost times as fast. roseAfter is seenAt as it was before the count last failed to fall.
	deepest, boost       float64
	longestMs, roseAfter Millis
	bucket               bool
	// vague means that it allows one call, and comes back sooner than whole seconds can say. That is left to the pace.
	vague bool
	// A figure that a cache may have given is unproven. It is doubted too, until the count has been seen to fall.
	unproven, doubted bool

	// The count has lately fallen by fell, for calls of this weight in all, and by dearest at most. If one has
	// been seen to cost 1, it counts requests.
	fell, weight, dearest float64
	requests              bool
}

func newQuota(unit hint.Unit, limit float64, bucket bool) quota {
	return quota{unit: unit, limit: limit, remaining: Never, boost: 1, bucket: bucket, requests: unit == hint.Requests}
}

func (q *quota) refill() float64 { return q.boost * q.deepest / max(q.longestMs, 1) }

// take is what a call is thought to cost.
func (q *quota) take(cost float64) float64 {
	seen := weightOf(cost) * q.fell / max(q.weight, 1e-9)
	if q.unit == hint.Tokens && cost > 0 {
		return max(cost, seen/costTolerance)
	}
	return max(seen*one(!q.requests), 1)
}

func weightOf(cost float64) float64 { return max(cost, one(cost == 0)) }

// need is the room that a call must find. Where its cost is a guess, a backlog allows for the dearest.
func (q *quota) need(d *Demand) float64 {
	need := q.take(d.Cost)
	if d.Cost == 0 && !q.requests {
		need = max(max(need, q.dearest)*one(d.Standing < Unguessed), 1)
	}
	return min(need, q.limit+Never*one(q.limit == 0))
}

// roll starts a new window. Right at the reset only one call goes, to learn what the server really restored.
func (q *quota) roll(need float64, now Millis) {
	if !q.rolled && now >= q.resetAt {
		q.rolled, q.spare = true, max(q.spare, need, q.limit*one(now >= q.resetAt+secondMs))
	}
}

func (q *quota) opensAt(l *Limit, d *Demand, now Millis) Millis {
	need := q.need(d)
	q.roll(need, now)
	kept := need * l.reserve.calls(max(q.limit, q.remaining)/need, now, q.resetAt) * one(!d.High)
	switch {
	case q.doubted || q.vague && (d.Waiting >= vagueBacklog || l.pace.state == Paced) || q.spare >= 2*need+kept:
	case q.spare < need && (q.rolled || q.unproven):
		return l.stalledAt()
	case q.bucket && q.spare < need+kept:
		// A little more than the call needs is left to drip in, for what the estimate misses.
		return min(q.resetAt, q.seenAt+(need+kept+q.take(l.pace.meanCost)-q.spare)/q.refill())
	case q.spare < need:
		return q.resetAt
	case q.spare < need+kept:
		// The reserve shrinks by one for each expected call that does not come.
		return min(l.reserve.Until, max(now+1, q.resetAt-(q.spare/need-1)*l.reserve.gapMs))
	case d.Waiting > 1 && kept == 0 && !d.High && !q.bucket && !q.rolled && q.deepest > 0:
		keptMs := max(min(keepGaps*need/q.refill(), q.longestMs*keepShare), keepMs)
		return min(q.resetAt, max(l.stalledAt(), q.earlyAt, l.lastSentAt+keptMs))
	}
	return 0
}

// spentUntil is when the quota has room for a call, if the server has said that it has none.
func (q *quota) spentUntil(d *Demand) Millis {
	lack := q.need(d) - q.remaining
	if q.bucket && lack > 0 {
		return min(q.resetAt, q.seenAt+lack/q.refill())
	}
	return q.resetAt * one(lack > 0 && !q.unproven && !q.vague)
}

// spend reports whether the server's own figure had room for the call.
func (q *quota) spend(f *Attempt) bool {
	take := q.take(f.Cost)
	q.roll(take, f.SentAt)
	q.spare -= take
	return q.spare >= 0 && !q.rolled && !q.doubted
}

// hear takes the figure from a call's answer, and reports whether it accounts for a refusal.
func (q *quota) hear(l *Limit, f *Attempt, a *Answer, heard *hint.Quota, now Millis) bool {
	first, cached := q.remaining == Never, a.Source != hint.Server
	if cached && heard.Remaining >= q.remaining && f.SentAt < q.resetAt {
		return false
	}
	q.unproven, q.doubted = cached, cached && (first || q.doubted && heard.Remaining >= q.remaining)
	if q.rolled && a.Result.Bad() && !a.HasWait && heard.Rounded && heard.ResetMs == 0 && heard.Remaining == 0 {
		q.slackMs = secondMs
	}
	resetMs := max(heard.ResetMs+q.slackMs, secondMs*one(!heard.HasReset))
	if a.Result == Refused && f.Cost == 0 && !q.requests && heard.Remaining < q.limit*lowShare {
		q.dearest = max(q.dearest, 2*heard.Remaining+q.take(0)) // it cost more than was left
	}
	resetAt, spent := now+resetMs, heard.Remaining < q.need(&f.Demand)
	// Answers overtake each other, so the lowest figure stands unless a call left after that was heard.
	fresh, expected := f.leftAfter(q.heard), q.remaining
	if q.bucket {
		expected = min(expected+q.refill()*(f.SentAt-q.seenAt), max(q.limit, expected))
	}
	switch {
	case a.Result == Passed:
		q.learnCost(f, heard, expected)
		q.learnRefill(l, f, heard, resetAt, now)
	case !spent:
	case q.boost > 1:
		q.boost = max(q.boost*max(quickCut, one(f.SentAt < l.troubleAt)), 1)
	case a.HasWait:
		q.bucket = heard.Bucket || a.WaitMs < resetMs-secondMs
	case !first:
		q.bucket = heard.Bucket
	}
	if heard.HasReset && a.Result == Passed || first {
		q.deepest, q.longestMs = max(q.deepest, q.limit-heard.Remaining), max(q.longestMs, resetMs)
	}
	if a.Result.Bad() && spent && a.WaitMs > 0 {
		resetAt = now + a.WaitMs
	}
	q.bucket = q.bucket && q.deepest > 0
	q.vague = q.limit == 1 && heard.Rounded && (q.vague || resetMs <= secondMs) && q.longestMs <= 2*secondMs
	if fresh || heard.Remaining <= expected {
		if heard.Remaining > q.remaining || first || q.rolled {
			q.earlyAt = (resetAt - secondMs) * one(heard.Dated && heard.Rounded && q.limit*secondMs > resetMs)
		} else if !q.bucket && resetAt < q.resetAt+secondMs {
			resetAt = min(resetAt, q.resetAt) // each is rounded up, so the earliest is the closest
		}
		q.remaining, q.seenAt, q.heard, q.resetAt, q.rolled = heard.Remaining, f.SentAt, moment{now, l.sent}, resetAt, false
	}
	q.spare = q.remaining
	for n := l.attempts.Tail; n != nil && n.Item.SentAt > q.seenAt-overtakeMs; n = n.Previous {
		q.spare -= q.take(n.Item.Cost)
	}
	return spent && heard.HasReset && !q.vague
}

// learnCost goes by how far a success has brought the count down.
func (q *quota) learnCost(f *Attempt, heard *hint.Quota, expected float64) {
	step := expected - heard.Remaining
	q.requests = q.requests || q.unit == hint.Unnamed && (heard.Remaining == q.limit-1 || q.remaining-heard.Remaining == 1)
	if q.remaining == Never && q.unit >= hint.Tokens && f.Cost == 0 {
		step = q.limit - heard.Remaining
	} else if q.remaining == Never || f.leftAfter(q.heard) && (step < 0 || f.SentAt >= q.resetAt) {
		return
	}
	q.fell, q.weight = q.fell*costMemory+max(step, 0), q.weight*costMemory+weightOf(f.Cost)
	q.dearest = max(step, q.dearest*max(windowMemory, bucketMemory*one(q.bucket)))
}

// learnRefill finds out from a success whether the quota comes back before its reset.
func (q *quota) learnRefill(l *Limit, f *Attempt, heard *hint.Quota, resetAt, now Millis) {
	switch rose := heard.Remaining >= q.remaining; {
	case q.remaining == Never:
	case f.SentAt >= q.resetAt:
		// The reset restored little, and the next is far off.
		q.bucket = q.bucket || heard.Remaining < q.limit/4-1 && heard.ResetMs > max(q.longestMs/2, 2*secondMs)
	case !rose:
		// Spending has put the reset off.
		q.bucket = q.bucket || resetAt > q.resetAt+2*secondMs+(now-q.heard.at)
	case q.bucket && heard.Rounded && heard.Remaining >= q.limit-1 && f.Waiting > 1 && !f.Counted:
		q.boost *= 1 + quickGain/max(l.latency*q.refill(), 1)
	case f.leftAfter(q.heard):
		// No window ends so far ahead of its reset, nor twice within a second.
		q.bucket, q.roseAfter = q.bucket || now < q.resetAt-2*secondMs || f.SentAt < q.roseAfter+secondMs, q.seenAt
	}
}
