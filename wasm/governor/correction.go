package governor

// This file is how a refusal corrects a pace. Where the request stood in its batch says which figure was wrong.

// refused returns false if the refusal does not fit what has been learned.
func (p *pace) refused(s stamp, statedMs, now Millis) bool {
	p.ended(s)
	if s.run == 0 {
		return true
	}
	p.extra, p.refusedAt = 0, now
	var its run
	r := &its
	switch s.run {
	case p.run.number:
		r = &p.run
	case p.previous.number:
		r = &p.previous
	default:
		its.used = s.index + 1
	}
	r.used = max(r.used-1, 0)
	r.strikes++
	cost := 0
	if p.batch > 0 {
		cost = int(trialCostRatio * statedMs * float64(p.batch) / p.periodMs)
	}
	switch {
	case p.searching:
		return r.strikes < 2 && statedMs == 0 && r.used != p.expected && r.openedAt-p.measuredFrom > quickMs || p.endSearch(statedMs, now)
	case s.extra:
		if !r.closed && s.index <= p.batch {
			p.more.failed(cost)
		}
		r.closed, p.batch = true, min(p.batch, max(s.index, r.floor, 1))
	case s.index == 0:
		return p.openedEarly(s, cost, now)
	case r.closed || r.strikes >= 2 || statedMs > 0 || p.periodMs < quickMs:
		p.ranOut(r, cost)
	}
	return true
}

func (p *pace) endSearch(statedMs, now Millis) bool {
	p.periodMs = now - p.measuredFrom
	if p.idleMs > idleShare*p.periodMs || p.run.used == 0 {
		return false
	}
	if statedMs > 0 { // the measured period includes the last pause's jitter
		p.periodMs = min(p.periodMs, now+statedMs-p.run.openedAt)
		p.tooShortMs = max(p.periodMs-resetGrainMs, 0)
	}
	p.searching, p.batch, p.run.closed = false, p.run.used, true
	p.more.failed(0)
	p.measuredFrom, p.passes, p.idleMs = p.run.openedAt, p.run.used, 0
	return true
}

// openedEarly handles the refusal of a batch's first request: the period was too short.
func (p *pace) openedEarly(s stamp, cost int, now Millis) bool {
	if s.run == p.run.number && p.run.used == 0 {
		number := p.run.number
		p.run = p.previous
		p.run.number, p.run.closed = number, true
	}
	if s.sooner {
		p.tooSoon(s.periodMs, cost)
		return true
	}
	if s.periodMs < p.periodMs {
		return true // already corrected
	}
	if p.misses++; p.misses > maxMisses {
		return false
	}
	periodMs := p.periodMs * (1 + precision*float64(int(1)<<(2*p.misses-2)))
	drained, measured := false, p.passes >= firstRespite && p.idleMs == 0 && cost == 0
	// A bucket's savings hide a period that is too short. The rate achieved between refusals does not.
	if measured {
		achievedMs := (now - p.measuredFrom) * float64(p.batch) / float64(p.passes)
		drained = achievedMs > periodMs*(1+precision)
		periodMs = clamp(achievedMs*(1+precision/2), periodMs, p.periodMs/largestStep)
	}
	if p.misses == 1 {
		p.provenMs = periodMs * boolTo(measured && !drained && p.clean >= firstRespite)
	}
	if p.passes >= sampleSize || p.idleMs > 0 {
		p.measuredFrom, p.passes, p.idleMs = now, 0, 0
	}
	p.clean = 0
	p.periodMs, p.tooShortMs, p.step = periodMs, s.periodMs*boolTo(p.misses > 1), precision
	switch {
	case p.misses > 1:
	case drained || cost > 0: // a trial that a bucket lets through costs several refusals, not one
		p.sooner.failed(max(cost, 2*p.sooner.respite))
	default: // a request delayed on its way, which earns only the usual respite
		p.sooner.failed(0)
	}
	return true
}

func (p *pace) tooSoon(periodMs Millis, cost int) {
	p.tooShortMs, p.step = periodMs, precision
	// A bisection goes on only after seeing that the period in use still works.
	switch {
	case !p.bisecting() || cost > 0 && p.tooShortMs > p.periodMs*(1-1.5*coarsePrecision):
		p.sooner.failed(cost)
	case p.sooner.respite > 0:
		p.sooner.wait = firstRespite
	default:
		p.sooner.wait = 1
	}
}

// ranOut handles refusals part way through a batch.
func (p *pace) ranOut(r *run, cost int) {
	// A batch that straddles two windows can fall far short of a quota that has not changed.
	if !r.closed && p.batch > 2*firstRespite {
		r.floor = p.batch / 2
	}
	r.closed = true
	if r.safeMs > 0 {
		if tried := p.periodMs; tried < r.safeMs {
			p.periodMs = r.safeMs
			p.tooSoon(tried, cost)
		}
		return
	}
	batch := max(r.used, r.floor, 1)
	if batch >= p.batch {
		return
	}
	if p.grownFrom == 0 || batch < p.grownFrom {
		// The old rate was too high, so it bounds the period for the smaller batch.
		p.tooShortMs, p.sooner.wait = p.periodMs*float64(batch)/float64(p.batch), 0
	}
	p.more.failed(cost)
	// A large fall may be a batch that straddled two windows, which the very next one can put right.
	if p.batch-batch > firstRespite {
		p.more.wait = 0
	}
	p.batch, p.grownFrom = batch, 0
}
