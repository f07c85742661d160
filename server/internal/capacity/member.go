package capacity

import "math"

// Member is a route's part in a Pool.
type Member struct {
	usual float64 // the logarithm of its typical latency without a queue, but for a factor common to the pool
	count float64 // of requests that this rests on

	evidence  Evidence // on which it joined
	drainedAt seconds  // when the last of its backlog ended, or zero
}

// depth is the limit at which a route should meet no queue.
func (e *Evidence) depth() int {
	return max(2, int(probeDepth*min(float64(e.inFlight), e.rate*e.usual)+roundUp))
}

// Join takes in another route. A trial begins again, even one that has just failed. A limit makes room for the route's
// requests, which were there all along.
func (p *Pool) Join(now seconds, e *Evidence) Member {
	if p.members++; p.trial.draining {
		p.state, p.trial.joinedAt = Trial, now
		p.widen(e, 1)
		return Member{usual: math.Log(e.usual), count: assumedWeight, evidence: *e}
	}
	p.resize(e.inFlight)
	return Member{usual: math.Log(e.usual / p.known(now).slowness()), count: 1}
}

// Leave lets a member go that has the given number in flight. It returns the case for a trial of that route alone.
func (p *Pool) Leave(m *Member, inFlight int, reason Reason) *Evidence {
	if p.members--; p.trial.draining {
		e := m.evidence
		p.widen(&e, -1)
		e.Reason, e.backlog = reason, nil
		return &e
	}
	p.resize(-inFlight)
	usual := math.Exp(m.usual) * p.known(p.reviewedAt).slowness()
	working := min(float64(max(1, inFlight)), float64(max(1, inFlight))*p.Latency()/p.meter.Mean())
	return &Evidence{Reason: reason, rate: working / usual, usual: usual, inFlight: inFlight}
}

func (p *Pool) widen(e *Evidence, sign int) {
	p.rate += float64(sign) * e.rate
	p.trial.working += float64(sign) * e.rate * e.usual
	p.trial.depth += sign * e.depth()
	p.startProbe(float64(p.trial.depth), smallestBatch)
}

func (p *Pool) resize(by int) {
	p.limit, p.target, p.checked = max(1, p.limit+by), max(1, p.target+float64(by)), max(1, p.checked+float64(by))
	p.before.concurrencies = max(p.before.count, p.before.concurrencies+float64(by)*p.before.count)
	p.toProbe = schedule{}
	p.forgetCorrelations()
}

// DrainedEarly reports whether a member's backlog went in half the time that the trial's is taking. In one queue they
// would have gone together.
func (p *Pool) DrainedEarly(now seconds, m *Member, itsInFlight, allInFlight int) bool {
	if itsInFlight > 0 || allInFlight <= 2*p.limit {
		return false
	}
	if m.drainedAt == 0 {
		m.drainedAt = now
	}
	return m.drainedAt > p.trial.joinedAt && now-p.trial.joinedAt > 2*(m.drainedAt-p.trial.joinedAt)
}

// Slowed reports whether something outside a limited pool is making its requests wait.
func (p *Pool) Slowed() bool { return p.state == Limited && p.meter.Mean() > leap*p.Latency() }

// Cost is what a member's request takes of the pool, as a multiple of the mean.
func (p *Pool) Cost(m *Member) float64 { return math.Exp(m.usual) / p.latency }
