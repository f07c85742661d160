package governor

const (
	// precision is how closely the period is sought, as a share of it, and the first step when it is changed.
	precision = 0.04
	// coarsePrecision is enough when each failed trial costs a stated pause.
	coarsePrecision = 0.25
	// largestStep bounds one trial at half the period.
	largestStep = 0.5
	// maxMisses is how many times running a batch may fail to open, each with four times the correction of the last,
	// before the learned rate is thrown away.
	maxMisses = 3
	// A batch's first request goes alone when the period is over scoutLatencies round trips, so that a period that
	// is too short costs one refusal.
	scoutLatencies = 4
	// quickMs is a wait so short that it is cheaper to take it than to confirm a refusal with a second one.
	quickMs = 250
	// A rate measured while demand was idle for over idleShare of the time is the app's, not the server's.
	idleShare = 0.25
	// sampleSize is how many successes make a fair measure of the rate achieved.
	sampleSize = 10
	// After liftedAfter successes beyond the batch with no refusal, and three batches' worth, the limit has lifted.
	liftedAfter = 30
	// Each extraPasses of them let one more such request be in flight; all that are in flight at the limit are refused.
	extraPasses = 8
	// A failed trial that costs a stated pause is put off until it wastes at most one part in trialCostRatio.
	trialCostRatio = 10
)

// pace learns a rate from refusals alone, as a batch of requests each period. That one form suits a fixed window
// (its quota and its length) and a token bucket (any batch that it can hold, and the time to refill it).
//
// After a hold it searches: it sends freely until the next refusal. The successes between the two refusals are the
// batch, and the time between them is the period. From then on two trials refine it: opening a batch sooner, which
// bisects towards the true period, and sending more than the batch, which notices a limit that has lifted.
type pace struct {
	searching bool
	// expected is how many requests passed before the first refusal. A search slows down as it nears that.
	expected int
	batch    int // 0 until learned
	periodMs Millis
	// tooShortMs is a period known not to work, or 0. step is how far to go when there is none to bisect with.
	tooShortMs   Millis
	step         float64
	sooner, more trial
	soonerOut    bool
	misses       int
	// clean counts batches opened since one failed to. After several, a run of misses is put down to a request that
	// was delayed on its way, and the period goes back to provenMs.
	clean     int
	provenMs  Millis
	refusedAt Millis

	run, previous run
	// gains counts batches in a row that held more than the batch, which last grew from grownFrom.
	gains, grownFrom int

	// extra counts successes beyond the batch since the last refusal; extraOut, such requests in flight.
	extra, extraOut int
	// Demand and successes since measuredFrom, which was a refusal.
	measuredFrom Millis
	passes       int
	idleMs       Millis
}

// run is one batch as it was sent.
type run struct {
	number   uint32
	openedAt Millis
	// used counts starts, less those that were refused.
	used     int
	answered bool
	strikes  int
	closed   bool
	// floor is the least that its refusals may bring the batch down to.
	floor int
	// safeMs is the period to go back to, if this batch opened on trial.
	safeMs Millis
}

// plan says whether a start opens a batch, and after what period. Tabs pass it on, so that they agree.
type plan struct {
	opens    bool
	periodMs Millis
}

// stamp is a flight's place in its batch. run is 0 for a flight that has none.
type stamp struct {
	run      uint32
	index    int
	periodMs Millis
	sooner   bool
	extra    bool
}

func (p *pace) active() bool { return p.searching || p.batch > 0 }

// search begins with the probe that ended an outage, which left at sentAt.
func (p *pace) search(o *outage, sentAt Millis) {
	*p = pace{searching: true, expected: o.after, measuredFrom: o.since, passes: 1, step: precision}
	p.run = run{number: p.run.number + 1, openedAt: sentAt, used: 1, answered: true}
	if !o.stated {
		p.tooShortMs = o.missedAt - o.since
	} else {
		p.step = coarsePrecision
	}
}

// assume starts from evenly spaced requests.
func (p *pace) assume(gapMs, now Millis) {
	*p = pace{batch: 1, periodMs: gapMs, step: precision, measuredFrom: now, refusedAt: now}
	p.run = run{number: 1, openedAt: now, used: 1, answered: true, closed: true}
}

func (p *pace) nextPeriodMs() Millis {
	switch {
	case !p.sooner.due() || p.soonerOut || p.misses > 0:
		return p.periodMs
	case p.bisecting():
		return (p.tooShortMs + p.periodMs) / 2
	}
	return p.periodMs * (1 - p.step)
}

func (p *pace) bisecting() bool {
	return p.tooShortMs > 0 && p.tooShortMs < p.periodMs*(1-1.5*precision)
}

func (p *pace) opensAt(r *reach, reserving *interactive, stalledAt, now Millis) Millis {
	if p.searching && p.run.used >= p.expected && r.inFlight > (p.passes-p.expected)/rampPasses && r.inFlight > 0 {
		return stalledAt
	}
	if p.batch == 0 {
		return 0
	}
	next := min(p.run.openedAt+p.nextPeriodMs(), r.lastStartAt+defaultPatienceMs)
	reserve := 0
	if reserving != nil {
		reserve = int(reserving.reserve(float64(p.batch), now, next))
	}
	switch {
	case p.run.closed:
		return next
	case !p.run.answered && r.inFlight > 0 && (p.periodMs > scoutLatencies*r.latencyMs || p.run.used >= p.batch):
		return min(next, stalledAt)
	case p.run.used < p.batch-reserve:
		return 0
	case reserve > 0:
		return min(next, reserving.until)
	case (p.more.due() || reserving == nil) && p.extraOut <= p.extra/extraPasses:
		return 0 // a guess does not hold back a high-priority call; only a refusal does
	}
	return next
}

func (p *pace) plan(now Millis) plan {
	periodMs := p.nextPeriodMs()
	return plan{opens: p.batch > 0 && (now >= p.run.openedAt+periodMs || p.run.closed), periodMs: periodMs}
}

func (p *pace) begin(planned plan, now Millis) stamp {
	if !p.active() {
		return stamp{}
	}
	s := stamp{periodMs: p.periodMs}
	if planned.opens && p.batch > 0 {
		p.grow()
		if now-p.refusedAt > longestRespiteMs {
			p.more.wait, p.sooner.wait = 0, 0
		}
		p.previous, p.run = p.run, run{number: p.run.number + 1, openedAt: now}
		if planned.periodMs < p.periodMs && now-p.previous.openedAt < p.periodMs {
			s.periodMs, s.sooner, p.soonerOut, p.run.safeMs = planned.periodMs, true, true, p.periodMs
		}
	}
	s.run, s.index, s.extra = p.run.number, p.run.used, p.batch > 0 && p.run.used >= p.batch
	p.run.used++
	if s.extra {
		p.extraOut++
	}
	return s
}

// grow enlarges the batch once enough batches in a row have held more. A bucket's savings can stretch a few small
// batches by one each.
func (p *pace) grow() {
	if p.run.used <= p.batch {
		p.gains = 0
		return
	}
	if p.gains++; p.gains >= 2 && p.gains*p.batch >= firstRespite {
		p.grownFrom, p.batch, p.gains = p.batch, min(p.run.used, p.previous.used), 0
	}
}

// ended notes that a flight is over, however it went.
func (p *pace) ended(s stamp) {
	if s.run == 0 {
		return
	}
	if s.sooner {
		p.soonerOut = false
	}
	if s.extra && p.extraOut > 0 {
		p.extraOut--
	}
	if s.run == p.run.number {
		p.run.answered = true
	}
}

func (p *pace) passed(s stamp) {
	p.ended(s)
	if s.run == 0 || !p.active() {
		return
	}
	p.passes++
	p.sooner.tick()
	p.more.tick()
	if s.run == p.run.number {
		p.run.strikes = 0
	}
	if s.index == 0 {
		if p.misses > 1 && p.provenMs > 0 {
			p.periodMs, p.tooShortMs = p.provenMs, 0
		}
		p.misses = 0
		p.clean++
	}
	if s.sooner && s.periodMs < p.periodMs {
		if !p.bisecting() {
			p.tooShortMs, p.step = 0, min(2*p.step, largestStep)
		}
		p.periodMs = s.periodMs
		if p.tooShortMs > 0 && !p.bisecting() {
			p.sooner.failed(0)
		} else if p.sooner.respite > 0 {
			p.sooner.wait = firstRespite // a bucket's savings can carry a few requests at any period
		}
	}
	if s.extra {
		p.extra++
	}
	if p.extra >= liftedAfter && p.extra*4 >= p.batch*3 || p.batch > 0 && p.periodMs < 1 {
		*p = pace{}
	}
}
