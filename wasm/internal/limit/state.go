package limit

// State is how much is known of the rate.
type State uint8

const (
	Open      State = iota // nothing is held back
	Testing                // the pace is lifted, to see whether it was helping
	Searching              // one wall has been met, and the next will give a rate
	Narrowed               // so many calls may be in flight at once
	Paced                  // calls are evenly spaced
)

// Change is why a limit changed its state.
type Change uint8

const (
	Unchanged Change = iota
	Walled           // different requests were turned back, and none got through
	Recovered        // a probe passed a wall that says nothing of a rate
	Searched         // a probe passed the first wall
	Measured         // a probe passed a later one, which gave a rate
	Crowded          // calls were refused only while others were being served
	Doubted          // walls keep coming at a pace that was proved
	Confirmed        // and they came at once without it
	Random           // slowing down did not help
	Lifted           // no wall came
	Rested           // demand ended before the rate was proved
)

const (
	// PatienceMs is the longest that a call waits by default, and how lately a server must have let a call through
	// to be waited for that long.
	PatienceMs = 120_000
	// briefPatienceMs is how long a backlog waits for a server that has let nothing through. It leaves time for a
	// last attempt within ten seconds.
	briefPatienceMs = 6000
	// Before a backlog gives up, sureProbes must fail: too many to be chance, even if half of all requests are broken.
	// Where each costs a stated wait, leastProbes must, and three times that if the server has been seen to work.
	sureProbes, leastProbes = 20, 2
	// lastProbes of them go at once when time is up.
	lastProbes = 6
	// mostFree bounds the refusals that cost one call no retry while others get through.
	mostFree, fewFree = 20, 3
	// forgetMs after the last failure, a limit that has learned nothing is forgotten. One that has is kept for keptMs
	// beyond its longest wait.
	forgetMs, keptMs = 10_000, 60_000
)

// Holds reports whether a wall holds calls of a standing.
func (l *Limit) Holds(standing Standing) bool {
	w := &l.wall
	return w.standing && (standing == Backlog || l.pace.trusted() || standing == Screenful && (w.cause == Refused || w.stated))
}

// WantsUntried reports whether the next call should be one that has been tried least, whatever its place in the queue.
func (l *Limit) WantsUntried(standing Standing) bool {
	return l.pace.state == Testing || l.wall.suspect || l.Holds(standing)
}

// Probes is how many the wall has turned back.
func (l *Limit) Probes() int { return l.wall.probes }

// GiveUpAt is when a call that was made at a time has waited long enough for the wall, or Never if none stands.
// A negative patience is the default.
func (l *Limit) GiveUpAt(madeAt, patienceMs Millis) Millis {
	if !l.wall.standing || !l.wall.shared && l.pace.state == Open {
		return Never
	}
	from := max(madeAt, l.wall.since, l.passedAt)
	switch {
	case patienceMs >= 0:
	case l.firstTries.fewFailed() && l.pace.proofs == 0:
		patienceMs = briefPatienceMs
	case l.passedAt > 0 && l.passedAt > from-PatienceMs, l.attempts.Size > 0 && l.attempts.First().SentAt < l.wall.rose.at:
		patienceMs = PatienceMs
	default:
		return max(madeAt, l.wall.since+briefPatienceMs)
	}
	return min(from+patienceMs, Never)
}

// Outlasts reports whether a probe has found the wall still standing at a time.
func (l *Limit) Outlasts(at Millis) bool {
	least := sureProbes
	if l.pausedUntil > l.wall.since {
		least = leastProbes * int(1+2*one(l.passedAt > 0))
	} else if l.firstTries.fewFailed() {
		least = leastProbes
	}
	return l.wall.standing && l.lastSentAt >= at && l.wall.failedAt >= at && l.wall.probes >= least
}

// Sure reports whether it has also turned back enough calls just now for others to be rejected untried.
func (l *Limit) Sure(at Millis) bool {
	return l.Outlasts(at) && (l.wall.lately >= 2*lastProbes || l.pausedUntil > l.wall.since)
}

// Blames reports whether a wall, and not the call, is to blame for an attempt that was just turned back. That
// costs the call no retry, however often, until it gives up.
func (l *Limit) Blames(f *Attempt) bool {
	return l.wall.standing && (l.pace.trusted() || (l.wall.shared || l.pace.state != Open) && f.Standing < Unguessed)
}

// Excuses reports whether refusals here have been seen to clear often enough that one more should cost a call no
// retry. free is how many it has been spared so far.
func (l *Limit) Excuses(f *Attempt, result Result, free int) bool {
	if l.toldAt == l.troubleAt && l.passedAt > 0 {
		return free < mostFree
	}
	p := &l.pace
	most := min(p.proofs-1, fewFree+(mostFree-fewFree)*one(result == Refused || p.state != Open))
	return result != Failed && l.passedAt > f.MadeAt && float64(free) < max(most, fewFree*one(p.state != Open && result == p.cause))
}

// Reconnect brings the next probe forward, since the network is back.
func (l *Limit) Reconnect(at Millis) {
	if w := &l.wall; w.standing && w.cause != Refused && l.pausedUntil <= w.since {
		w.since, w.failedAt = at-firstProbeMs, at-firstProbeMs
	}
}

// Idle reports whether there is nothing left worth knowing.
func (l *Limit) Idle(now Millis) bool {
	until := max(l.resumeAt, l.troubleAt) + forgetMs
	if len(l.quotas) > 0 || l.pace.state > Searching || l.wall.standing {
		until = max(until, min(l.lastEndAt, now), l.lastSentAt) + keptMs + 2*min(l.pace.wallCostMs, PatienceMs)
	} else if l.pace.state == Searching {
		until = max(until, l.lastSentAt+forgetMs)
	}
	for i := range l.quotas {
		until = max(until, l.quotas[i].resetAt)
	}
	return now > until && (l.attempts.Size == 0 || l.pace.state == Open)
}

// Tight reports whether this many calls, leaving at the same moment, could go over the limit.
func (l *Limit) Tight(calls int) bool {
	for i := range l.quotas {
		if q := &l.quotas[i]; !q.doubted && q.spare <= float64(calls)*q.take(l.pace.meanCost) {
			return true
		}
	}
	return l.wall.standing || l.pace.state != Open
}

// Busy returns when the attempts under way should have been answered, or 0 if there are none.
func (l *Limit) Busy() Millis { return min(l.stalledAt(), l.lastSentAt+StallMs) }

// Announced reports whether the server sends a quota.
func (l *Limit) Announced() bool { return len(l.quotas) > 0 }

// Fork returns a limit that knows what this one does, and has no calls in flight.
func (l *Limit) Fork() Limit {
	return Limit{pace: l.pace, sent: l.sent, latency: l.latency, passedAt: l.passedAt, lastEndAt: Never, reserve: l.reserve}
}
