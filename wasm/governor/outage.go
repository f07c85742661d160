package governor

import "github.com/flyball/flyball/wasm/hint"

const (
	// While a reach is held, the gap before each probe is probeGrowth of the time held so far, within these bounds.
	// A window of any length is then found with a number of probes that grows only with its logarithm.
	probeGrowth     = 0.4
	shortestProbeMs = 50
	longestProbeMs  = 10_000
	// With no sign that the server will recover, probes stay this close, and so the breaker opens soon.
	impatientProbeMs = 250

	// The breaker opens after breakerMisses failed probes, about two seconds: more than a few calls' own retries.
	// It stays open for firstCooldownMs, and twice as long each time its one probe fails.
	breakerMisses     = 14
	firstCooldownMs   = 5000
	longestCooldownMs = 30_000

	// lapseMs with nobody wanting to probe ends an outage unobserved: the next failure starts a new one.
	lapseMs = 5000
)

// outage is an unbroken run of refusals or failures. Once a request fails with nothing else in flight, the reach is
// held: one probe at a time, until one passes or the breaker opens.
type outage struct {
	streak        int
	since, lastAt Millis
	result        result
	// explained means that the server said why and for how long, so there is nothing to find out by probing.
	explained bool
	sawQuota  bool
	stated    bool
	// path is the one that has been failing, or "" if several have.
	path string

	// after is how many successes came in the unbroken run before it.
	after int

	holding bool
	misses  int
	heldAt  Millis
	// missedAt is when the last failed probe left.
	missedAt Millis
	// patient means that requests here were lately succeeding, so this may well be a limiter that hides itself.
	patient bool

	openUntil  Millis
	cooldownMs Millis
	wakeAt     Millis // set by online
}

func (o *outage) open(now Millis) bool { return o.openUntil > now }

func (o *outage) nextProbeAt() Millis {
	gapMs := clamp(probeGrowth*(o.lastAt-o.since), shortestProbeMs, longestProbeMs)
	if !o.patient || o.stated {
		gapMs = min(gapMs, impatientProbeMs)
	}
	if o.wakeAt > 0 {
		return min(o.wakeAt, o.lastAt+gapMs)
	}
	return o.lastAt + gapMs
}

func (o *outage) opensAt(r *reach, stalledAt Millis) Millis {
	switch {
	case !o.holding:
		return o.openUntil
	case r.inFlight > 0 && r.lastStartAt >= o.heldAt:
		return max(o.openUntil, o.nextProbeAt(), stalledAt)
	}
	return max(o.openUntil, o.nextProbeAt())
}

func (o *outage) reason() Reason {
	if o.result == refused {
		return ForRate
	}
	return ForBreaker
}

func (o *outage) begin(now Millis) {
	if o.streak > 0 && o.cooldownMs == 0 && now > o.nextProbeAt()+lapseMs && !o.stated {
		*o = outage{}
	}
}

func (o *outage) note(f *flight, result result, h *hint.Hints, explained bool, now Millis) {
	if o.streak == 0 {
		o.since, o.path = now, f.path
	} else if o.path != f.path {
		o.path = ""
	}
	o.streak++
	o.lastAt, o.wakeAt, o.result = now, 0, result
	o.explained, o.sawQuota, o.stated = explained, h.HasQuota, h.WaitMs > 0
}

func (o *outage) hold(now Millis) { o.holding, o.heldAt, o.missedAt = true, now, now }

func (o *outage) missed(f *flight) {
	if f.sentAt >= o.heldAt {
		o.missedAt = f.sentAt
		o.misses++
	}
}

// judge decides, after each failure, whether to go on waiting. neighbours weighs the successes before the outage.
func (o *outage) judge(neighbours int, backlog bool, now Millis) {
	// A 429 is a live server, so less is asked of it.
	o.patient = o.patient || neighbours >= 2*oneNeighbour || o.result == refused && (backlog || neighbours >= oneNeighbour)
	lengthMs := now - o.since
	switch {
	case o.open(now):
	case o.cooldownMs > 0 && !o.stated:
		o.cooldownMs = min(2*o.cooldownMs, longestCooldownMs)
		o.openUntil = now + o.cooldownMs
	case o.streak >= breakerMisses && lengthMs >= defaultPatienceMs, !o.stated && lengthMs >= defaultPatienceMs,
		o.misses >= breakerMisses && !o.patient && !o.stated && o.result != refused:
		o.hold(now)
		o.cooldownMs, o.openUntil = firstCooldownMs, now+firstCooldownMs
	}
}

// waitsFor reports whether a call's failure is the cost of probing, and so not one of its own retries.
func (o *outage) waitsFor(c *call, result result, now Millis) bool {
	brokenItself := o.path != "" && c.retry.free >= brokenAfter
	return o.patient && !brokenItself && now-o.since < c.retry.patienceMs && (result.mayBeRefusal() || c.scope.backlog.Size > 0)
}

// passed reports whether a success ends a hold. One that left before the trouble began says nothing about it.
func (o *outage) passed(f *flight) (recovered bool) {
	if o.streak == 0 || o.holding && f.sentAt < o.heldAt || !o.holding && f.sentAt < o.since {
		return false
	}
	recovered = o.holding
	*o = outage{}
	return recovered
}

func (o *outage) online(at Millis) {
	if o.streak > 0 && o.result == unreachable {
		o.wakeAt, o.openUntil = at, 0
	}
}
