package governor

import "github.com/flyball/flyball/wasm/hint"

const (
	defaultRetries     = 3
	defaultBaseDelayMs = 300
	longestBackoffMs   = 30_000
	// defaultPatienceMs is the longest wait that a call sits out, and the longest that a server is probed.
	defaultPatienceMs = 120_000
	// maxFreeRefusals is how many refusals cost a call no retry while its neighbours are getting through.
	maxFreeRefusals = 20
	// A call passed by its neighbours brokenAfter times is probably broken itself, and is not waited for.
	brokenAfter = 3
	// backoffJitter and pauseJitter are the most that jitter adds, as a share of the wait. A third spreads a crowd
	// over more than a quarter of the time it was told.
	backoffJitter = 0.5
	pauseJitter   = 1.0 / 3
	// onlineJitterMs spreads the calls that the network's return wakes.
	onlineJitterMs = 500
)

type retryState struct {
	limit                   int // or Default
	baseDelayMs, patienceMs Millis

	attempts, spent, free int
	// triedAt is when the call was made, and then when it was last turned back.
	triedAt Millis
	// askedUntil is the end of the wait that the server asked of it.
	askedUntil Millis
	// offline means that it is backing off from a network error.
	offline bool
	// overdue means that its attempt has timed out but is being left to finish.
	overdue bool
}

// retryable is the table of what may be sent again.
func (c *call) retryable(o *Outcome, result result, h *hint.Hints) bool {
	switch {
	case c.is(OneShot) || c.retry.limit == 0 || o.Facts&RetryDenied != 0:
		return false
	case c.settled && (c.is(Write) || !c.ties.Followed()):
		return false
	case o.Facts&RetryAsked != 0:
		return true
	case c.is(Task):
		return o.Status != Returned
	case o.Status == statusConflict:
		return c.is(Keyed) && h.HasWait
	case result == refused:
		return c.is(repeatable) || o.Facts&Redirected == 0
	}
	return result.bad() && c.is(repeatable)
}

// tryAgain puts a call whose attempt has just landed into a backoff, if it should have another.
func (g *Governor) tryAgain(c *call, o *Outcome, result result, h *hint.Hints) bool {
	if !c.retryable(o, result, h) || h.WaitMs > c.retry.patienceMs {
		return false
	}
	state, reach := &c.retry, c.flight.reach
	backoffMs := min(state.baseDelayMs*float64(int64(1)<<min(state.spent, 30)), max(longestBackoffMs, state.baseDelayMs))
	earliest := g.now + max(backoffMs, h.WaitMs)
	if reach != nil {
		if reach.outage.open(g.now) || reach.statedUntil(g.now)-g.now > state.patienceMs {
			return false
		}
		earliest = max(earliest, reach.statedUntil(g.now))
	}
	if earliest >= c.deadline || !g.payForRetry(c, result, h) {
		return false
	}
	askedMs := h.WaitMs
	// The call that began a pause goes by the pause's own jitter: the later of two draws would spread clients less.
	if reach == nil || reach.outage.streak > 1 || !result.bad() {
		askedMs += g.jitter(askedMs * pauseJitter)
	}
	at := g.now + max(backoffMs+g.jitter(backoffMs*backoffJitter), askedMs)
	c.notBefore = min(at, (earliest+c.deadline)/2)
	state.triedAt, state.askedUntil, state.offline = g.now, g.now+h.WaitMs, result == unreachable
	g.emit(Discard, c, 0)
	g.enter(c, sleeping)
	if newer := g.find(c.ties.Replacement()); newer != nil {
		g.collapse(newer)
	}
	return true
}

// payForRetry charges a retry to the call and, for a failure, to its scope. It is false if either has run out.
func (g *Governor) payForRetry(c *call, result result, h *hint.Hints) bool {
	state, s, reach := &c.retry, c.scope, c.flight.reach
	limit := state.limit
	if limit == Default {
		limit = defaultRetries
		// Neighbours are getting through if they have succeeded, or are being served while it tried to be one more.
		through := c.flight.widens && reach != nil && reach.inFlight > 1 || s.neighbours(c.path, reach, state.triedAt) >= oneNeighbour
		if result.mayBeRefusal() && state.free < maxFreeRefusals && through {
			state.free++
			return true
		}
		if reach != nil && h.WaitMs == 0 && reach.outage.waitsFor(c, result, g.now) {
			return true
		}
	}
	if state.spent >= limit || result.bad() && result != refused && !s.tasks && !s.budget.spend(g.now) {
		return false
	}
	state.spent++
	return true
}

// Online reports that the network is back, which ends the waits that network errors caused.
func (g *Governor) Online() {
	g.scopes.all.Each(func(s *scope) {
		s.backlog.Each(func(c *call) {
			if c.state == sleeping && c.retry.offline {
				c.notBefore = min(c.notBefore, g.now+g.jitter(onlineJitterMs))
				g.arm(c)
			}
		})
		s.routes.all.Each(func(r *route) {
			if r.reach != nil {
				r.reach.outage.online(g.now + g.jitter(onlineJitterMs))
			}
		})
		g.touch(s)
	})
}

const (
	// A scope starts with budgetAllowance retries, and regains that many at one every budgetRefillMs.
	budgetAllowance = 20
	budgetRefillMs  = 1000
	// Each success earns budgetEarned of a retry, up to budgetMost, so retries add at most a fifth to the load.
	budgetEarned = 0.2
	budgetMost   = 100
)

// retryBudget limits the retries of failures across a scope.
type retryBudget struct {
	retries float64
	at      Millis
}

func newRetryBudget(now Millis) retryBudget { return retryBudget{budgetAllowance, now} }

func (b *retryBudget) earn() {
	if b.retries < budgetMost {
		b.retries += budgetEarned
	}
}

func (b *retryBudget) spend(now Millis) bool {
	b.retries = max(b.retries, min(b.retries+(now-b.at)/budgetRefillMs, budgetAllowance))
	b.at = now
	if b.retries < 1 {
		return false
	}
	b.retries--
	return true
}
