package limit

import "github.com/flyball/flyball/wasm/internal/list"

const (
	// A wall rises at wallPoints: two different requests that are refused, or five that fail, with none passing that
	// was sent after them. A call that has been turned back before may be broken itself, and counts for less.
	wallPoints, refusalPoints, failurePoints = 5, 3, 1
	// maxMisses bounds the run that is kept. Only its newest few can matter.
	maxMisses = 32
	// brokenAfter failures of one call, while others pass, say more about the call than about a known limit.
	brokenAfter = 2
)

const (
	// The first probe goes after firstProbeMs, and each later one after probeGrowth of the time that the wall has
	// stood, so their number grows only with its logarithm.
	firstProbeMs, probeGrowth = 200., 0.7
	// roundMarginMs is added to a round length, since the server began to count a little after the first call left.
	roundMarginMs = 10.
	// precision is how closely a window's length is sought, as a share of it. Each step closer costs a refusal.
	precision = 0.1
)

// roundLengths are the windows that people configure, in seconds. A probe that is nearly due at the end of one
// goes just then.
var roundLengths = [...]float64{1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90, 120}

// wall is a run of refusals or failures. While it stands the backlog waits, and goes one probe at a time.
type wall struct {
	misses []miss
	// newestPass is the number of the latest attempt to have got through.
	newestPass uint64

	standing bool
	// shared means that the run alone shows that the fault is not one request's.
	shared bool
	// cause is Refused if any of the run was, and Failed if none says anything of a rate.
	cause Result
	// since is when the first of the run left, at rate. failedAt is the latest time at which the wall is known to
	// have stood.
	since, failedAt Millis
	rose            moment
	rate            float64
	// Of the calls that left after it rose, probes were turned back. Of those that left before, served passed.
	probes int
	served float64
	// bodies is the most that were open while it stood, or -1 if it also stood with fewer.
	bodies float64
	// lately is how many untried calls have been turned back with no gap between them.
	lately int

	// The last call to be turned back took quickMs. It may have been told a wait (stated) and have had no other in flight.
	quickMs               Millis
	stated, sole, suspect bool
}

type miss struct {
	call, number uint64
	points       int
}

// points weighs the unbroken run, in order of sending, that an attempt is part of.
func (w *wall) points(number uint64) (sum int) {
	for step := -1; step <= 1; step += 2 {
		for at, found := int(number)+max(step, 0), true; found; at += step {
			found = false
			for i := range w.misses {
				if s := &w.misses[i]; s.number == uint64(at) {
					sum, found = sum+s.points, true
				}
			}
		}
	}
	return sum
}

func (w *wall) has(call uint64) bool {
	for i := range w.misses {
		if w.misses[i].call == call {
			return true
		}
	}
	return false
}

// probeAt is when the next call should test the wall.
func (w *wall) probeAt(l *Limit) Millis {
	p := &l.pace
	switch {
	case w.bodyEnded(l):
		return 0
	case w.streaming(l):
		return w.failedAt + max(bodyProbeMs, probeGrowth*(w.failedAt-w.since))
	case l.pausedUntil > w.failedAt:
		return 0
	}
	if end := p.began.at + p.periodMs; p.window > 0 && alike(p.used(), p.window) && w.failedAt < end {
		// One probe goes early, in case the window is shorter than it seemed, or was a ban.
		switch tooShortAt := max(p.began.at+p.tooShortMs, w.failedAt); {
		case w.probes > 0 || tooShortAt > end-precision*p.periodMs:
			return end
		case p.tooShortMs == 0:
			return min(w.failedAt+secondMs, end)
		default:
			return (tooShortAt + end) / 2
		}
	}
	gapMs := firstProbeMs
	if p.state == Paced {
		gapMs = min(1/p.proved, secondMs)
	}
	gapMs = max(gapMs, probeGrowth*(w.failedAt-w.since))
	for _, seconds := range roundLengths {
		if end := p.began.at + seconds*secondMs + l.latency/2 + roundMarginMs; end > w.failedAt && end < w.failedAt+1.5*gapMs {
			return end
		}
	}
	return w.failedAt + gapMs
}

// failed counts a call that was turned back. explained means that a quota accounts for it.
func (w *wall) failed(l *Limit, f *Attempt, a *Answer, explained bool, now Millis) {
	p, cause, probe := &l.pace, a.Result, w.standing && f.leftAfter(w.rose)
	if explained || a.HasLevel && a.HasWait {
		cause = Failed // a spent quota or an overloaded server has no rate to teach
	}
	if !w.standing && (cause != Failed && p.absorbs(l, f, a) || f.number < w.newestPass && p.state <= Testing && a.WaitMs == 0) {
		return
	}
	if len(w.misses) == 0 && !w.standing {
		w.cause, w.since, w.rate = cause, f.SentAt, f.rate
	} else if cause != w.cause && (p.state == Open || cause == p.cause) {
		w.cause = max(p.cause, Failed*Result(one(p.state == Open))) // a limiter refuses in one way
	}
	// A call that fails again, where none like it has been seen to pass, may be broken. An untried one must say.
	if f.Failures > 0 && (f.Untried || p.proofs == 0 && l.firstTries.fewFailed()) && !w.standing && (p.proofs == 0 || p.state <= Testing || f.Failures >= brokenAfter) && a.WaitMs == 0 {
		w.misses, w.suspect = append(w.misses[max(len(w.misses)+1-maxMisses, 0):], miss{0, f.number, 0}), true
		return
	}
	repeated := w.has(f.Call)
	points := [...]int{failurePoints, refusalPoints, 0, failurePoints}[int(one(a.Result == Refused)+2*one(f.Failures > 0))]
	if w.misses = append(w.misses, miss{f.Call, f.number, points * int(one(!repeated))}); len(w.misses) > maxMisses {
		w.misses = w.misses[1:]
	}
	points = w.points(f.number)
	w.since, w.shared = min(w.since, f.SentAt), w.shared || points >= p.wallPoints()
	if w.lately += int(one(f.Failures == 0)); f.SentAt > w.failedAt+w.quickMs+IdleMs {
		w.lately = 0 // the server may have come back meanwhile
	}
	w.failedAt = max(w.failedAt, f.SentAt, f.SentAt+a.WaitMs-secondMs)
	w.quickMs, w.stated, w.sole = now-f.SentAt, a.WaitMs > 0, l.attempts.Size == 0
	// Where a limit is known, one refusal of its kind is enough, unless the call may be broken itself.
	expected := p.state > Testing && cause == p.cause && (f.Failures < brokenAfter && p.proofs > 0 || f.Failures == 0 || repeated && p.proven() || p.cause == Refused && p.doubts == 0) &&
		(p.state != Searching || points > 1 || cause == Refused || len(w.misses) > 1 && p.proofs > 1)
	if probe {
		if w.probes++; w.bodyEnded(l) {
			w.bodies = -1
		}
	} else if !w.standing && expected && !w.shared && !w.stated && p.suspicious(l) {
		p.state, p.since, l.Change = Testing, 0, Doubted
	} else if !w.standing && !explained && (w.shared || expected || w.stated) {
		w.standing, w.rose, l.Change = true, moment{now, l.sent}, Walled
	}
}

// passed brings the wall down, or forgets the failures that left before a success.
func (w *wall) passed(l *Limit, f *Attempt) {
	p := &l.pace
	w.newestPass = max(w.newestPass, f.number)
	switch {
	case w.standing && f.leftAfter(w.rose), !w.standing && w.has(f.Call) && w.cause == Refused:
		l.Change = p.reopen(l, w, f)
		*w = wall{misses: w.misses[:0], newestPass: w.newestPass}
	case w.standing:
		w.served++
	default:
		kept := w.misses[:0]
		for _, s := range w.misses {
			if s.number > f.number {
				kept = append(kept, s)
			}
		}
		w.misses, w.shared = kept, false
	}
}

// firstTries compares the calls that were turned back at their first attempt with those that left later and passed.
type firstTries struct {
	_ list.Incomparable

	first          uint64
	missed, passed int
	untried        bool
}

func (s *firstTries) count(f *Attempt, result Result) {
	switch s.untried = f.Untried && (f.Failures > 0 || f.Waiting > 1); {
	case f.Failures > 0 && result == Passed:
		*s = firstTries{}
	case f.Failures > 0:
	case result.Bad() && s.missed == 0:
		s.first, s.missed = f.number, 1
	case result.Bad():
		s.missed++
	case s.missed > 0 && f.number > s.first:
		s.passed++
	}
}

// fewFailed reports whether all that is left to send is a few calls that failed among many that passed. A limit or an
// outage would have turned those back too.
func (s *firstTries) fewFailed() bool { return !s.untried && s.missed > 0 && s.passed >= 2*s.missed }
