package limit

import (
	"math"

	"github.com/flyball/flyball/wasm/internal/list"
)

const (
	// While searching, each rampPasses beyond what was expected let one more call be in flight, which is how many
	// more the next wall will refuse. After searchPasses more than twice what was expected, no second wall is coming.
	rampPasses, searchPasses = 4., 128.
	// The pace doubles after trust times a wall's cost in passes. Trust doubles while measurements agree.
	firstTrust, leastTrust, mostTrust = 4., 8., 512.
	// agreement is the ratio within which two measurements are the same.
	agreement = 1.3
	// costFade is how much of a wall's cost is still remembered at the next, so that a ban keeps trials rare.
	costFade = 0.5
	// deepestCut is the least share of a settled rate that one wall leaves. A call delayed on its way can raise one
	// at any rate.
	deepestCut = 0.7
	// smallestWindow is the fewest calls that are sent a window at a time. Fewer cost less in refusals if spaced evenly.
	smallestWindow = 16.
	// liftedAt times the proved rate, with no wall, means that the limit has gone.
	liftedAt = 1024.
	// longestGapMs bounds the wait that a learned rate alone can cause.
	longestGapMs = 60_000.
	// lateMs of a timer's lateness is made up at the next call, or a fast pace would run slow.
	lateMs = 2.

	// A pace is tested after firstTest walls that each came within fewPasses, and four times as rarely after each test
	// that bears it out, down to lastTest. The test lets testCalls more go at once, and testPasses of them refute it.
	firstTest, lastTest, fewPasses, testCalls, testPasses = 5., 80., 10., 3., 8.
	// Each refuted pace, up to mostDoubts, makes a wall need a longer run, until more than mostByChance of calls are
	// turned back. That share follows about the last twenty calls.
	mostDoubts, mostByChance, shareWeight = 3., 0.62, 1. / 20
	// farthestFall below the best settled rate, the search starts again from above. Refusals that come at any rate,
	// as when another client shares the limit, would otherwise cut it for ever.
	farthestFall = 4.
	// mostFailedRepeats repeats that fail with none that passes, and two more for each that ever did, show
	// that the requests are broken and not the pace.
	mostFailedRepeats = 4.
	// A wall that costs more than dearWall calls, and comes near the proved rate, takes up to margin off it. Jitter
	// alone raises such walls where there is no burst.
	dearWall, margin = 8., 0.1
	// A wall is long if it stands for a second and for longGaps calls' worth of the pace.
	longGaps = 3.
	// banCrowd refusals and then a long wall may have been a ban for those refusals, so the pace starts at half.
	banCrowd = 4
	// A first measurement is doubled within firstSpan times the passes that it rests on, and a first width is raised
	// after firstWidthSpan passes.
	firstSpan, firstWidthSpan = 4., 32.
)

// mark is a moment, and how many calls had passed by then.
type mark struct {
	at     Millis
	passed float64
}

// pace learns from the walls that calls meet how fast they may go.
type pace struct {
	_ list.Incomparable

	state State
	// proved is the best that calls have shown: so many a millisecond or, if Narrowed, at once. What is allowed creeps
	// above it with the passes since, slowly at first, and has doubled (or gained one) after span of them.
	proved, since, span, trust float64
	// credit is how many calls may go before they are spaced again.
	credit            float64
	dueAt, wallCostMs Millis
	// cause is how these walls turn calls back. Of such calls, proofs later passed unchanged, and since the
	// last of those, failedRepeats have been turned back yet again.
	cause                 Result
	proofs, failedRepeats float64
	// walls have come since the pace was last tested, and the next test is due after testAfter. doubts counts
	// the tests that it has failed.
	walls, testAfter, doubts float64
	was                      State

	// best is the highest rate on which measurements have agreed, and share the part of recent calls turned back.
	best, share      float64
	passed, meanCost float64
	// burst is what passed before the first wall. window passed before the last long one, if it is not 0, and takes
	// between tooShortMs and periodMs to come back.
	burst, window        float64
	tooShortMs, periodMs Millis
	// began is the start of the run or the end of the last long wall, and from is the last wall. marks lie between
	// that and now, newest first and two bursts apart.
	began, from mark
	marks       [8]mark
}

func alike(a, b float64) bool { return a < b*agreement && b < a*agreement }

func (p *pace) creep() float64 { return p.since * p.since / (p.span * p.span) }
func (p *pace) used() float64  { return p.passed - p.began.passed }
func (p *pace) forget()        { p.state, p.proved, p.trust, p.window, p.walls, p.best = Open, 0, 0, 0, 0, 0 }

// rate is the calls a millisecond that have been learned, evenly spaced or a window at a time, or else 0.
func (p *pace) rate() float64 {
	if p.state == Searching && p.trust > 0 {
		return p.window / p.periodMs
	}
	return p.proved * one(p.state == Paced)
}

// proven reports whether refusals, or several measurements that agree, stand behind what has been learned.
func (p *pace) proven() bool {
	return p.state != Open && p.proofs > 1 && p.trust > leastTrust*one(p.cause != Refused)
}

// trusted reports whether it may hold any call for any time. Failures can be mistaken for a limit; refusals hardly.
func (p *pace) trusted() bool { return p.proven() && p.cause == Refused }

// suspicious reports whether walls keep coming after too few passes to be the pace's doing.
func (p *pace) suspicious(l *Limit) bool {
	p.was = p.state
	return p.walls >= max(p.testAfter, firstTest) && p.since < fewPasses
}

// wallPoints is more where failures are known to come by chance, and so do runs of them.
func (p *pace) wallPoints() int {
	return wallPoints * int(1+2*max(p.doubts, one(p.state == Testing))*one(p.share < mostByChance))
}

func (p *pace) opensAt(l *Limit) Millis {
	used, out := p.used(), float64(l.attempts.Size)
	switch {
	case p.state == Searching:
		beyond := used+out >= p.window && out > max(0, used-p.window)/rampPasses+p.proved*l.latency
		return l.stalledAt() * one(beyond || out > used)
	case p.state == Testing:
		return l.stalledAt() * one(out >= testCalls+2*p.proved*max(l.latency*one(p.was == Paced), one(p.was == Narrowed)))
	case p.state == Narrowed:
		stalledAt := max(l.stalledAt()+2*l.latency, (l.lastSentAt+max(bodyProbeMs, 2*l.bodyMs))*one(l.bodies > 0))
		return stalledAt * one(out+l.bodies >= math.Floor(p.proved+p.creep()))
	case p.state == Paced && !l.wall.standing:
		return min(p.dueAt, l.lastSentAt+longestGapMs)
	}
	return 0
}

func (p *pace) sent(f *Attempt) {
	if f.rate, f.weight = 0, 1; f.Cost > 0 {
		p.meanCost += (f.Cost - p.meanCost) * max(latencyWeight/8, one(p.meanCost == 0))
		f.weight = f.Cost / p.meanCost
	}
	if p.state == Paced {
		f.rate = p.proved * (1 + p.creep())
		if p.credit -= f.weight; p.credit > 0 {
			return
		}
		gapMs := f.weight / f.rate
		p.dueAt = min(max(p.dueAt, f.SentAt-min(lateMs, gapMs/10)), f.SentAt+gapMs) + gapMs
	}
}

func (p *pace) pass(l *Limit, f *Attempt) Change {
	if p.burst > 0 && p.passed-p.marks[0].passed >= 2*p.burst {
		copy(p.marks[1:], p.marks[:])
		p.marks[0] = mark{f.SentAt, p.passed}
	}
	p.passed, p.since, p.proofs = p.passed+f.weight, p.since+f.weight, min(p.proofs+one(f.Failures > 0 && (f.Previous == p.cause || p.state == Open)), mostFree)
	if f.Failures > 0 {
		p.failedRepeats = 0
	}
	if p.state == Testing && p.since >= testPasses+2*p.proved*l.latency*one(p.was == Paced) {
		return p.refute()
	}
	if p.state == Searching && p.since > 2*p.window+searchPasses || p.state > Searching && p.creep() > liftedAt {
		p.forget()
		return Lifted
	}
	return Unchanged
}

func (p *pace) refute() Change {
	p.forget()
	p.doubts, p.testAfter = min(p.doubts+1, mostDoubts), 0
	return Random
}

// missAgain counts a call that keeps being turned back while others pass. A limit lets such calls through in the end.
func (p *pace) missAgain() Change {
	if p.failedRepeats++; p.failedRepeats < mostFailedRepeats+2*p.proofs || p.state == Open {
		return Unchanged
	}
	p.proofs, p.failedRepeats = 0, 0
	return p.refute()
}

// absorbs reports whether a refusal needs no wall: it was one too many at once, or within the share that is random.
func (p *pace) absorbs(l *Limit, f *Attempt, a *Answer) bool {
	if a.Result != p.cause && p.state != Open {
		return false
	}
	if p.state == Narrowed && f.SentAt <= p.from.at {
		return true
	}
	if tried := math.Floor(p.proved + p.creep()); p.state == Narrowed && tried > 1 && (tried > p.proved || p.trust > 1) {
		// Below what had been proved, one refusal may be chance. A second shows that the limit is of another kind.
		p.trust, p.proved, p.span = 1+one(tried > p.proved), tried-1, min(2*p.span, mostTrust/4)
		p.since, p.from = 0, mark{l.lastSentAt, p.passed}
		return true
	}
	return false
}

// restart starts measuring afresh after a gap in demand, which says nothing of the server.
func (p *pace) restart(idleMs, now Millis) (change Change) {
	if p.state != Open && !p.proven() {
		p.forget()
		change = Rested
	}
	if p.window == 0 || idleMs >= p.periodMs {
		p.began = mark{now, p.passed}
	}
	p.from, p.marks = mark{now, p.passed}, [8]mark{}
	p.refill(idleMs)
	return change
}

// refill lets a burst go unspaced after a gap, so that a page is not paced for the sake of an earlier job. Half is
// safe even if the burst that was seen included some refill, or spanned two windows.
func (p *pace) refill(idleMs Millis) { p.credit = min(max(p.credit, 0)+idleMs*p.proved, p.burst/2) }

// reopen learns from a wall that a probe has just passed.
func (p *pace) reopen(l *Limit, w *wall, probe *Attempt) Change {
	stoodMs, closedMs, periodMs := w.failedAt-w.since, probe.SentAt-w.since, max(probe.SentAt-p.began.at, 1)
	used := p.used()
	again := p.window > 0 && alike(used, p.window) && closedMs >= periodMs/4
	long := again || stoodMs >= secondMs && (p.state != Paced || stoodMs*w.rate > longGaps)
	banned := p.wallCostMs > 4*periodMs
	p.wallCostMs, p.walls = max(closedMs, p.wallCostMs*costFade), p.walls+1
	change := Measured
	p.credit = 0
	p.doubts *= one(stoodMs < 4*secondMs && p.share < mostByChance)
	if w.cause != Failed && (w.cause != p.cause || p.state == Open) {
		p.forget()
		p.cause, p.proofs = w.cause, p.proofs*one(w.cause == p.cause && p.doubts > 0)
	}
	switch {
	case p.state == Testing:
		p.state, p.walls, p.testAfter, change = p.was, 0, min(4*max(p.testAfter, firstTest), lastTest), Confirmed
	case w.cause == Failed || p.state == Open && p.doubts > 0 && !w.shared:
		p.doubts, change = min(p.doubts+one(w.probes == 0 && !w.stated && p.state == Open), mostDoubts), Recovered
	case w.stated && p.state > Testing && p.suspicious(l):
		p.state, change = Testing, Doubted
	case p.state <= Searching && w.served > 0 && 2*w.quickMs < l.latency && (!w.sole || w.probes == 0), p.state <= Searching && w.bodyEnded(l):
		p.state, p.proved, p.span, p.trust, p.burst, change = Narrowed, max(w.served, w.bodies), firstWidthSpan, firstTrust, max(used, 1), Crowded
	case p.state == Open:
		long = long || used >= smallestWindow && w.stated && closedMs > periodMs/2
		p.state, p.burst, p.proved, change = Searching, max(used, 1), used/periodMs*one(!long), Searched
	case long && used >= smallestWindow && len(w.misses)-w.probes >= banCrowd:
		p.settle(l, min(used/max(w.since-p.began.at, l.latency), w.rate+Never*one(w.rate == 0))/2)
	case long && used >= smallestWindow && p.state == Searching && !banned && l.reserve.Until < probe.SentAt:
		p.proved, p.trust = 0, min(max(2*p.trust, leastTrust), mostTrust)
	case long && used > 0:
		p.settle(l, max(used/periodMs, p.proved*max(deepestCut, one(again))*one(p.state == Paced && used >= smallestWindow)))
	default:
		change = p.measure(l, w)
	}
	p.tooShortMs = max(w.failedAt-p.began.at, p.tooShortMs*one(p.tooShortMs < periodMs)) * one(again)
	p.since, p.from, p.marks = 0, mark{max(w.since, w.failedAt*one(long), probe.SentAt*one(again)), p.passed}, [8]mark{{probe.SentAt, p.passed}}
	if long || p.state != Paced {
		p.began, p.window, p.periodMs = p.marks[0], used*one(long && change != Recovered), periodMs
	}
	if p.state == Paced {
		p.dueAt = probe.SentAt + probe.weight/p.proved
	}
	return change
}

// measure takes the best rate that the calls since the wall before have proved.
func (p *pace) measure(l *Limit, w *wall) Change {
	passes := max(p.passed-p.from.passed, 1)
	rate := passes / max(w.since-p.from.at, 1)
	if p.state != Paced {
		p.settle(l, max(rate, p.window/max(p.periodMs, 1)))
		p.span = min(p.span, passes*firstSpan) // few passes prove little, so it is tested soon
		return Measured
	}
	// A bucket may have been full at any mark, but can have held no more than the burst.
	for _, m := range p.marks {
		if m.at > 0 && m.at < w.since {
			rate = max(rate, (p.passed-m.passed-p.burst)/(w.since-m.at))
		}
	}
	rate = max(min(rate, w.rate+Never*one(w.rate == 0)), deepestCut*p.proved*one(p.trust > firstTrust))
	if cost := rate * p.wallCostMs; cost > dearWall && p.creep() < agreement-1 {
		rate *= 1 - margin*min(cost/passes, 1)
	}
	p.settle(l, rate)
	return Measured
}

func (p *pace) settle(l *Limit, rate float64) {
	if p.state != Paced {
		p.trust = firstTrust
	} else if alike(rate, p.proved) {
		p.trust = min(2*p.trust, mostTrust)
	} else {
		p.trust = max(p.trust/2, min(2*p.trust, leastTrust), firstTrust)
	}
	if p.trust > leastTrust {
		p.best = max(p.best, rate)
	}
	if rate < p.best/farthestFall {
		rate, p.best, p.trust = p.best*agreement*agreement, 0, firstTrust
	}
	p.state, p.proved, p.span = Paced, rate, p.trust*(1+rate*(p.wallCostMs+l.latency))
}
