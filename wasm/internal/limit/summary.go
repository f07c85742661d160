package limit

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/list"
)

// Summary is what another tab, or a later visit, can use of a limit. Its times count from when it was made.
type Summary struct {
	_ list.Incomparable

	PauseMs Millis
	// PerSecond is the learned rate, or 0. Span is how many passes double it, Burst how many passed before the first
	// wall, and Window how many go between long walls. With a Span and no rate, Burst is how many may be in flight.
	PerSecond, Span, Burst, Window float64
	// The quota that has the least left, if ResetMs is not 0. Unit is a hint.Unit, and RefillMs how long an empty
	// bucket takes to fill, or 0 for a window.
	Unit, Limit, Remaining, ResetMs, RefillMs float64
}

// Numbers lists the fields, in the order in which they are sent and stored.
func (s *Summary) Numbers() [10]*float64 {
	return [...]*float64{&s.PauseMs, &s.PerSecond, &s.Span, &s.Burst, &s.Window, &s.Unit, &s.Limit, &s.Remaining, &s.ResetMs, &s.RefillMs}
}

// Summary leaves out whatever is only guessed.
func (l *Limit) Summary(now Millis) (s Summary) {
	s.PauseMs = max(l.pausedUntil-now, 0)
	if p := &l.pace; p.proven() && p.rate() > 0 {
		s.PerSecond, s.Span, s.Burst, s.Window = p.rate()*secondMs, max(p.span, p.trust*p.window), p.burst, p.window
	} else if p.proven() && p.state == Narrowed {
		s.Span, s.Burst = p.span, p.proved
	}
	least := Never
	for i := range l.quotas {
		q := &l.quotas[i]
		if calls := q.spare / q.take(l.pace.meanCost); calls < least && q.resetAt > now && !q.doubted && !q.unproven && !q.vague {
			least = calls
			s.Unit, s.Limit, s.Remaining, s.ResetMs = float64(q.unit), q.limit, max(q.spare, 0), q.resetAt-now
			s.RefillMs = one(q.bucket) * q.limit / max(q.refill(), 1e-9)
		}
	}
	return s
}

// Restore takes from a summary, made ageMs ago, whatever the limit does not know for itself.
func (l *Limit) Restore(s *Summary, ageMs Millis, random float64, now Millis) {
	l.Pause(max(s.PauseMs-ageMs, 0), random, now)
	if l.pausedUntil > now && !l.wall.standing {
		l.wall = wall{standing: true, cause: Failed, since: now, rose: moment{now, l.sent}, failedAt: now}
	}
	l.lastEndAt, l.lastSentAt = min(l.lastEndAt, now), max(l.lastSentAt, now-ageMs)
	if p := &l.pace; s.PerSecond > 0 && p.state != Paced {
		p.state, p.cause, p.proofs, p.trust = Paced, Refused, 2, 2*leastTrust
		p.proved, p.span, p.burst, p.window = s.PerSecond/secondMs, max(s.Span, 1), s.Burst, s.Window
		p.began, p.from = mark{now, p.passed}, mark{now, p.passed}
		p.refill(ageMs)
	} else if s.Span > 0 && s.Burst >= 1 && p.state == Open {
		p.state, p.cause, p.proofs, p.trust, p.proved, p.span = Narrowed, Refused, 2, firstTrust, s.Burst, s.Span
	}
	if s.ResetMs > ageMs && len(l.quotas) == 0 {
		q := newQuota(hint.Unit(min(s.Unit, float64(hint.Output))), s.Limit, s.RefillMs > 0 && s.Limit > 0)
		q.remaining, q.spare, q.deepest, q.longestMs = s.Remaining, s.Remaining, s.Limit*one(q.bucket), s.RefillMs
		q.seenAt, q.heard.at, q.resetAt = now-ageMs, now-ageMs, now+s.ResetMs-ageMs
		l.quotas = append(l.quotas, q)
	}
}

// Status is a limit as a snapshot shows it.
type Status struct {
	// ClosedMs is what is left of its pause or spent quota.
	ClosedMs  Millis
	PerSecond float64
	// Faulty means that a wall of failures stands, and Down that it has outlasted a backlog.
	Faulty, Down bool
}

// Status describes the limit.
func (l *Limit) Status(now Millis) Status {
	faulty := l.wall.standing && l.wall.shared && l.wall.cause != Refused
	return Status{
		ClosedMs: max(now, l.resumeAt, l.StatedUntil(&Demand{}, now)) - now, PerSecond: l.pace.rate() * secondMs,
		Faulty: faulty, Down: faulty && l.Outlasts(l.GiveUpAt(0, -1)),
	}
}
