package limit

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/list"
)

// Millis is a time on the caller's monotonic clock, or a length of time, in milliseconds.
type Millis = float64

// Never is later than any time.
const Never Millis = 1e300

const (
	// StallMs is how long anything waits for an answer before taking it for a long poll. With a timer's lateness it
	// stays under the second within which a call made by itself must reach the server.
	StallMs = 900
	// longestStallMs bounds that wait where answers are slow.
	longestStallMs = 3000
	// secondMs is the grain in which servers state times.
	secondMs = 1000
	// latencyWeight is the newest answer's share of the running mean, as in TCP.
	latencyWeight = 1.0 / 8
	// PauseJitter is the most that jitter adds to a wait. A third spreads a crowd over more than a quarter of it.
	PauseJitter = 1.0 / 3
	// jobJitter is enough when the wait was earned by this client's own run of calls, which no crowd shares.
	jobJitter = 0.02
	// After mostRefusedAlone, calls made by themselves are a stream that outruns the limit, and wait like any others.
	mostRefusedAlone = 8
	// IdleMs is the shortest gap in demand that ends a run of calls.
	IdleMs = 500
)

// Result is what an attempt says about the server.
type Result uint8

const (
	Passed      Result = iota // the server took it, whatever it then answered
	Abandoned                 // nothing: it was aborted, or failed for a reason of the client's
	Refused                   // the server says that it was one too many
	Unavailable               // a 503 or a network error: a refusal or a failure
	Failed                    // a gateway's error, or a timeout
)

// Bad reports whether the request was turned back.
func (r Result) Bad() bool { return r >= Refused }

// Answer is how an attempt ended.
type Answer struct {
	Result Result
	hint.Hints
}

// Standing is how far a guess may hold a call back.
type Standing uint8

const (
	// Backlog is part of a job, or has been turned back before. Every rule holds it.
	Backlog Standing = iota
	// Screenful is one of a few calls, not yet tried. Failures of others do not hold it; refusals do.
	Screenful
	// Unguessed is held only by the server's word and by a proven rate.
	Unguessed
	// Alone is Unguessed, and waits for a proven rate no longer than StallMs.
	Alone
	// Last has waited long enough, and is held only by the server's word.
	Last
)

// Demand is a call that wants to go.
type Demand struct {
	Standing Standing
	High     bool
	// Cost is what the app says that it takes from a quota, or 0.
	Cost   float64
	MadeAt Millis
	// GiveUpAt is when it will stop waiting for a wall, which is probed then at the latest. 0 is never.
	GiveUpAt Millis
	// Waiting is how many calls want to go, this one included.
	Waiting int
	// Untried means that some of them have had no attempt.
	Untried bool
}

// Reason is what holds a call back.
type Reason uint8

const (
	ForPause Reason = iota
	ForQuota
	ForRate
	ForFault
)

// Attempt is one attempt, from when it leaves until it is answered.
type Attempt struct {
	Demand
	// Call tells one call's attempts from another's. Failures is how many of them have been turned back.
	Call     uint64
	Failures int
	// Previous is how the last of them was turned back.
	Previous Result
	SentAt   Millis
	// Counted means that a quota had room for it when it left.
	Counted bool

	node   list.Node[*Attempt]
	number uint64
	// rate is the pace at which it left, and weight its share of that pace.
	rate, weight float64
}

// moment is a time, and how many attempts had left by then. A coarse clock alone cannot say which came first.
type moment struct {
	at   Millis
	sent uint64
}

func (f *Attempt) leftAfter(m moment) bool {
	return f.SentAt > m.at || f.SentAt == m.at && f.number > m.sent
}

// Limit is what is known of one server-side limit or fault. Its zero value holds nothing back.
type Limit struct {
	// Change is the latest change of state, with its reason.
	Change Change

	// pausedUntil is what the server asked; resumeAt adds this client's jitter.
	pausedUntil, resumeAt Millis
	quotas                []quota
	wall                  wall
	pace                  pace
	firstTries            firstTries
	reserve               Reserve

	attempts             list.List[*Attempt]
	sent                 uint64
	lastSentAt, latency  Millis
	lastEndAt, troubleAt Millis
	// bodies are still being read, and lately the longest took bodyMs.
	bodies, bodyMs float64
	// refusedAlone counts the calls made by themselves that were refused, less two for each that was not.
	refusedAlone     int
	passedAt, toldAt Millis
}

// New returns a limit on calls of which this many have passed in an unbroken run since a time.
func New(passes int, from, passedAt Millis) Limit {
	return Limit{passedAt: passedAt, lastEndAt: Never, pace: pace{passed: float64(passes), began: mark{at: from}}}
}

// OpensAt says when a call may go, if no attempt ends first, and what holds it until then.
func (l *Limit) OpensAt(d *Demand, now Millis) (at Millis, reason Reason) {
	if at, reason = l.guessAt(d); d.Standing == Last || d.Standing == Unguessed && !l.pace.trusted() {
		at = 0
	} else if d.Standing == Alone && (l.refusedAlone < mostRefusedAlone || d.Waiting <= 1) || d.Standing > Backlog && !l.pace.trusted() {
		at = min(at, max(d.MadeAt, l.resumeAt)+StallMs)
	}
	for i := range l.quotas {
		if quotaAt := l.quotas[i].opensAt(l, d, now); quotaAt > at {
			at, reason = quotaAt, ForQuota
		}
	}
	if l.resumeAt > now {
		return max(at, l.resumeAt), ForPause
	}
	return at, reason
}

// guessAt is when what has been learned, and not stated, lets a call go.
func (l *Limit) guessAt(d *Demand) (Millis, Reason) {
	w, at := &l.wall, 0.0
	if l.paces(d.Standing) && !w.suspect {
		at = l.pace.opensAt(l)
	}
	if !l.Holds(d.Standing) {
		return at, ForRate
	}
	at = max(at, w.probeAt(l), l.stalledAt())
	if d.GiveUpAt > 0 && (!l.Outlasts(d.GiveUpAt) || d.Untried && !l.Sure(d.GiveUpAt)) && l.attempts.Size < lastProbes {
		at = min(at, max(d.GiveUpAt, l.stalledAt()*one(w.stated)))
	}
	return at, ForFault - Reason(one(w.cause == Refused))
}

// paces reports whether calls of a standing wait for the pace.
func (l *Limit) paces(standing Standing) bool {
	return standing == Backlog || l.pace.proven() || standing == Screenful && l.pace.cause == Refused && l.pace.proofs > 0
}

// StatedUntil is when the server itself has said that it will take a call again.
func (l *Limit) StatedUntil(d *Demand, now Millis) Millis {
	until := l.pausedUntil
	for i := range l.quotas {
		until = max(until, l.quotas[i].spentUntil(d))
	}
	return until
}

// stalledAt is when to stop waiting for the answers that are on their way.
func (l *Limit) stalledAt() Millis {
	if l.attempts.Size == 0 {
		return 0
	}
	return l.lastSentAt + min(max(StallMs, 2*l.latency), longestStallMs)
}

// Sent counts an attempt that is leaving, or that left before this limit was known to cover it.
func (l *Limit) Sent(f *Attempt) {
	if f.Failures == 0 && f.Standing > Backlog && f.Waiting < vagueBacklog && f.MadeAt > l.lastSentAt+IdleMs && l.sent > 0 {
		l.restart(f)
	}
	f.Counted = len(l.quotas) > 0
	for i := range l.quotas {
		f.Counted = l.quotas[i].spend(f) && f.Counted
	}
	l.pace.sent(f)
	l.sent++
	l.wall.suspect = false
	f.number, l.lastSentAt = l.sent, max(l.lastSentAt, f.SentAt)
	l.attempts.PushBack(&f.node, f)
}

// restart begins a new run of calls. What was only guessed during the last one is let go.
func (l *Limit) restart(f *Attempt) {
	if l.pausedUntil <= l.wall.since && f.Waiting <= 1 && f.MadeAt > l.troubleAt+IdleMs {
		l.wall, l.firstTries = wall{misses: l.wall.misses[:0]}, firstTries{}
	}
	l.note(l.pace.restart(f.SentAt-l.lastSentAt, f.SentAt))
}

// Drop stops counting an attempt, and learns nothing from it.
func (l *Limit) Drop(f *Attempt) {
	f.node.Unlink()
	for i := range l.quotas {
		if q := &l.quotas[i]; l.attempts.Size == 0 {
			q.spare = max(q.spare, min(q.remaining, 1))
		}
	}
}

// Answered learns from the end of an attempt. random is below 1.
func (l *Limit) Answered(f *Attempt, a *Answer, random float64, now Millis) {
	l.Drop(f)
	l.lastEndAt = now
	if a.Result == Abandoned {
		return
	}
	explained := l.hear(f, a, now)
	l.firstTries.count(f, a.Result)
	if f.Standing == Alone && (l.refusedAlone < mostRefusedAlone || !l.pace.trusted()) {
		l.refusedAlone = max(l.refusedAlone-2+3*int(one(a.Result == Refused)), 0)
	}
	if p := &l.pace; (!l.wall.standing || l.wall.stated && !f.leftAfter(l.wall.rose)) && (f.Failures == 0 || !f.Untried) {
		p.share += (one(a.Result.Bad()) - p.share) * shareWeight
	}
	if a.Result == Passed {
		l.latency += (now - f.SentAt - l.latency) * max(latencyWeight, one(l.latency == 0))
		l.passedAt = now
		l.wall.passed(l, f)
		l.note(l.pace.pass(l, f))
		return
	}
	l.troubleAt = now
	if f.Failures >= brokenAfter && !l.wall.standing {
		l.note(l.pace.missAgain())
	}
	if f.Failures > 0 && a.WaitMs > 0 && l.pace.doubts > 0 && l.pace.proofs == 0 && !l.wall.standing {
		return // no call that was told to wait here has been helped by it
	}
	if l.pace.passed > l.pace.began.passed && f.Waiting > 1 && !a.HasLevel {
		random *= jobJitter / PauseJitter
	}
	l.Pause(a.WaitMs, random, now)
	// A quota explains nothing once it has been waited for in vain.
	if explained = explained && (f.SentAt < l.toldAt || l.passedAt >= l.toldAt); explained {
		l.toldAt = now
	}
	l.wall.failed(l, f, a, explained, now)
}

func (l *Limit) quotaLike(heard *hint.Quota) *quota {
	for i := range l.quotas {
		if q := &l.quotas[i]; q.unit == heard.Unit && q.limit == heard.Limit {
			return q
		}
	}
	return nil
}

// hear takes an answer's quotas, and reports whether one of them accounts for its being a refusal.
func (l *Limit) hear(f *Attempt, a *Answer, now Millis) (explained bool) {
	for i := range a.Quotas {
		heard := &a.Quotas[i]
		if l.quotaLike(heard) == nil && len(l.quotas) < hint.MaxQuotas {
			l.quotas = append(l.quotas, newQuota(heard.Unit, heard.Limit, heard.Bucket))
		}
		if q := l.quotaLike(heard); q != nil && q.hear(l, f, a, heard, now) {
			explained = true
		}
	}
	// A policy that successes have stopped naming is over once its reset has passed.
	for i := len(l.quotas) - 1; i >= 0 && a.Result == Passed; i-- {
		if q := &l.quotas[i]; f.leftAfter(q.heard) && q.resetAt < f.SentAt {
			*q, l.quotas = l.quotas[len(l.quotas)-1], l.quotas[:len(l.quotas)-1]
		}
	}
	return explained
}

// Pause only ever lengthens a pause. It draws jitter once for each: the largest of many draws would bunch every
// client at the far end.
func (l *Limit) Pause(waitMs Millis, random float64, now Millis) {
	if waitMs == 0 || now+waitMs <= l.pausedUntil {
		return
	}
	jitterMs := waitMs * PauseJitter * random
	if l.pausedUntil > now {
		jitterMs = min(l.resumeAt-l.pausedUntil, waitMs*PauseJitter)
	}
	l.pausedUntil, l.resumeAt = now+waitMs, now+waitMs+jitterMs
}

// Slept counts time that passed by the wall clock alone towards the ends of pauses and quotas.
func (l *Limit) Slept(ms Millis) {
	l.pausedUntil, l.resumeAt, l.wall.failedAt = l.pausedUntil-ms, l.resumeAt-ms, l.wall.failedAt-ms
	l.wall.since -= ms
	for i := range l.quotas {
		q := &l.quotas[i]
		q.resetAt, q.earlyAt, q.seenAt = q.resetAt-ms, q.earlyAt-ms, q.seenAt-ms
	}
}

// Expect notes a high-priority call, so that a little of a quota is kept for the next.
func (l *Limit) Expect(now Millis) { l.reserve.Mark(now) }

func (l *Limit) note(change Change) {
	if change != Unchanged {
		l.Change = change
	}
}

func one(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
