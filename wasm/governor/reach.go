package governor

import "github.com/flyball/flyball/wasm/hint"

const (
	// memoryMs is how long an unused reach is kept, beyond twice its window.
	memoryMs = 60_000
	// idleGapMs is the shortest gap in demand that counts as idleness rather than as a job's own rhythm.
	idleGapMs = 500
	// After a pause or an outage one call goes, and each rampPasses successes let one more be in flight.
	rampPasses = 2
	// latencyWeight is the newest answer's share of the running mean.
	latencyWeight = 0.2
)

// A reach is what is known of one server-side limit or fault. Routes say which paths it covers.
type reach struct {
	// pausedUntil is what the server asked; resumeAt adds this client's jitter.
	pausedUntil, resumeAt Millis
	// policy tells this limit's quota fields from another's. spanMs is the longest wait or reset that it has stated.
	policy float64
	spanMs Millis
	paths  int
	// troubledAt is when a request was last turned back, or 0.
	troubledAt Millis

	quota       quota
	outage      outage
	width       width
	pace        pace
	noise       noise
	interactive interactive

	ramping   bool
	rampFrom  Millis
	rampCount int

	// backlog is how many calls are queued on the route being considered.
	backlog                int
	inFlight               int
	lastStartAt, lastEndAt Millis
	latencyMs              Millis
}

func newReach(now Millis) *reach { return &reach{lastEndAt: now} }

// gate says when the next call may start, if no flight ends first.
func (r *reach) gate(now Millis, high bool) (w wait) {
	// Whatever waits for an answer gives up after a while: the answer may be a long poll.
	stalledAt := r.lastStartAt + max(stallMs, 2*r.latencyMs, r.lastStartAt-r.lastEndAt)
	var reserving *interactive
	if !high {
		reserving = &r.interactive
	}
	if r.ramping && r.inFlight > r.rampCount/rampPasses {
		w.atLeast(r.lastStartAt+stallMs, ForRate)
	}
	w.atLeast(r.width.opensAt(r, stalledAt), ForRate)
	w.atLeast(r.pace.opensAt(r, reserving, stalledAt, now), ForRate)
	w.atLeast(r.quota.opensAt(r, reserving, stalledAt, now), ForQuota)
	w.atLeast(r.outage.opensAt(r, stalledAt), r.outage.reason())
	if r.resumeAt > now {
		w = wait{max(w.until, r.resumeAt), ForPause}
	}
	return w
}

// statedUntil is when the server itself said that it will take requests again.
func (r *reach) statedUntil(now Millis) Millis { return max(r.pausedUntil, r.quota.spentUntil(now)) }

// tight reports whether tabs that start calls at the same moment could together go over the limit.
func (r *reach) tight(tabs int) bool {
	return r.ramping || r.outage.holding || r.width.limit > 0 || r.pace.active() ||
		r.quota.announced && r.quota.spare <= float64(tabs*DefaultSlots)
}

// atRest reports whether the reach has had no trouble lately, and is learning no rate from earlier trouble.
func (r *reach) atRest(now Millis) bool {
	learning := r.pace.batch > 0 || r.pace.searching && r.pace.idleMs == 0
	return r.troubledAt == 0 || r.outage.streak == 0 && !learning && now-r.troubledAt > 2*togetherMs
}

func (r *reach) expired(now Millis) bool {
	return r.inFlight == 0 && now > max(r.resumeAt, r.quota.resetAt, r.outage.openUntil) &&
		now-r.lastEndAt > memoryMs+2*min(max(r.spanMs, r.pace.periodMs), defaultPatienceMs)
}

func (r *reach) begin(f *flight, planned plan, now Millis) {
	if idleMs := f.readyAt - r.lastEndAt; r.inFlight == 0 && idleMs > idleGapMs {
		r.pace.idleMs += idleMs
	}
	f.reach, f.crowded = r, r.inFlight > 0
	if !f.probe {
		f.widens = r.width.begin(r.inFlight)
		f.stamp = r.pace.begin(planned, now)
		f.scouts = r.quota.begin(now)
		r.outage.begin(now)
	}
	r.inFlight++
	r.lastStartAt = now
}

func (r *reach) abandoned(f *flight) {
	r.width.ended(f)
	r.pace.ended(f.stamp)
	f.stamp = stamp{}
}

func (r *reach) passed(f *flight, h *hint.Hints, uncounted float64, now Millis) {
	r.latencyMs += max(latencyWeight, boolTo(r.latencyMs == 0)) * (now - f.sentAt - r.latencyMs)
	if h.HasQuota {
		r.note(h)
		if !r.quota.announced {
			r.pace, r.width = pace{}, width{} // no need to guess any more
		}
		r.quota.announced = true
		r.quota.hear(f, &h.Quota, uncounted, now)
	}
	if r.ramping && f.sentAt >= r.rampFrom {
		r.rampCount++
		r.ramping = r.rampCount < rampPasses*multiplexedSlots
	}
	if r.noise.passed(f, now) {
		r.outage, r.width, r.pace, r.ramping = outage{}, width{}, pace{}, false
	}
	if before := r.outage; r.outage.passed(f) {
		r.ramp(f.sentAt)
		r.rampCount = 1
		r.width = width{}
		if before.result.mayBeRefusal() && (!h.HasQuota || !before.sawQuota) {
			r.pace.search(&before, f.sentAt)
		}
		return
	}
	r.width.passed(f, now)
	r.pace.passed(f.stamp)
	f.stamp = stamp{}
}

// turnedBack learns from a refusal or a failure. Its cause is looked for in order: one that the server gave, a
// rate already being learned, too many at once, and last an outage or a rate not yet known.
func (r *reach) turnedBack(f *flight, result result, h *hint.Hints, jitterMs, now Millis) {
	r.note(h)
	if f.stamp.sooner || f.stamp.extra {
		jitterMs = 0 // a trial is this client's alone, so there is no crowd to spread
	}
	r.pause(h.WaitMs, jitterMs, now)
	spent := r.quota.announced && h.HasQuota && h.Quota.Remaining == 0 && h.HasWait
	r.troubledAt = now
	if spent {
		r.quota.refused(f, h.WaitMs, now)
	}
	r.outage.note(f, result, h, spent || h.HasLevel && h.HasWait, now)
	switch {
	case f.probe && r.outage.holding || f.probe && r.statedUntil(now) > now || r.outage.explained:
	case r.noise.excuses(f, r.outage.streak, h.WaitMs > 0, now):
	case r.outage.holding:
		r.outage.missed(f)
	case r.pace.active() && result.mayBeRefusal():
		if r.width.limit > 0 && f.crowded && !f.stamp.sooner && !f.stamp.extra {
			r.width.refused(f, r.inFlight-1, 0, now)
			if f.widens { // the trial was the width's, so it says nothing about the pace
				break
			}
		}
		if !r.pace.refused(f.stamp, h.WaitMs, now) {
			r.pace = pace{}
			r.outage.hold(now)
		}
		f.stamp = stamp{}
	case h.WaitMs == 0 && (f.crowded || r.inFlight > 1):
		if gapMs := r.width.refused(f, r.inFlight-1, r.latencyMs, now); gapMs > 0 && result.mayBeRefusal() {
			r.pace.assume(gapMs, now)
		}
	default:
		r.outage.hold(now)
	}
	r.abandoned(f)
}

// pause only ever lengthens a pause.
func (r *reach) pause(waitMs, jitterMs, now Millis) {
	until := now + waitMs
	if waitMs == 0 || until <= r.pausedUntil {
		return
	}
	if r.pausedUntil > now {
		// One draw of jitter for each pause: the largest of many would bunch every client at the far end.
		jitterMs = waitMs * (r.resumeAt - r.pausedUntil) / (r.pausedUntil - r.rampFrom)
	}
	r.pausedUntil, r.resumeAt = until, until+min(jitterMs, waitMs*pauseJitter)
	r.ramp(now)
}

func (r *reach) note(h *hint.Hints) {
	r.spanMs = max(r.spanMs, h.WaitMs, h.Quota.ResetMs)
	if h.HasQuota && h.Quota.Policy != 0 {
		r.policy = h.Quota.Policy
	}
}

func (r *reach) ramp(from Millis) { r.ramping, r.rampFrom, r.rampCount = true, from, 0 }

func boolTo(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
