package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
)

const (
	defaultRetries     = 3
	defaultBaseDelayMs = 300
	longestBackoffMs   = 30_000
	// backoffJitter is the most that jitter adds to a backoff, as a share of it.
	backoffJitter = 0.5
	// onlineJitterMs spreads the calls that the network's return wakes.
	onlineJitterMs = 500
	// retryAdviceMs is the wait suggested to a caller whose server keeps failing.
	retryAdviceMs = 5000
)

type retryState struct {
	_ list.Incomparable

	limit                   int    // or Default
	baseDelayMs, patienceMs Millis // the latter may be Default

	// Of its retries, spent count against limit, and free were put down to a limit while others got through.
	attempts, spent, free int
	// failures counts the attempts that the server failed or left unanswered, and rounds a Durable call's rests.
	failures, rounds int
	// kept is the status of the outcome that a write has set aside, and unsure means that it may have been applied.
	kept   int
	unsure bool
	// askedUntil is the end of the wait that the server asked of it.
	askedUntil Millis
	// result is how its last attempt was turned back.
	result limit.Result
	// offline means that it is backing off from a network error.
	offline bool
	// overdue means that its attempt has timed out but is being left to finish.
	overdue bool
	// last means that it has waited out its patience, and takes whatever its next attempt gets.
	last bool
}

// patience is the longest wait that the server may ask of a call.
func (r *retryState) patience() Millis { return orDefault(r.patienceMs, limit.PatienceMs) }

// retryable is the table of what may be sent again.
func (c *call) retryable(o *Outcome, a *limit.Answer) bool {
	switch {
	case c.is(OneShot|outdated) || c.retry.limit == 0 || c.retry.last || o.Facts&RetryDenied != 0 || a.Advice == hint.DoNotRetry:
		return false
	case c.settled && (c.is(Write) || !c.ties.Followed()):
		return false
	case o.Facts&Refusal != 0:
		return true
	case o.Facts&RetryAsked != 0:
		return !c.is(Write) || o.Status < 0 || o.Status >= 400
	case c.is(Task):
		return o.Status != Returned
	case o.Status == statusConflict && c.is(Keyed):
		return true
	case a.Result == limit.Refused || o.Status == statusOverloaded:
		return c.is(repeatable) || o.Facts&Redirected == 0
	}
	return c.is(repeatable) && (a.Result.Bad() || a.Advice == hint.Retry && o.Status >= 400)
}

// tryAgain reports whether a call whose attempt has just ended should have another, and sets the time for it.
func (g *Governor) tryAgain(c *call, o *Outcome, a *limit.Answer) bool {
	state, r := &c.retry, c.attempt.Reach
	if !c.retryable(o, a) {
		return false
	}
	askedUntil, jitterMs := g.now+a.WaitMs, 0.0
	if d := c.demand(); r != nil && a.Result.Bad() {
		askedUntil = max(askedUntil, r.StatedUntil(&d, g.now))
	} else {
		// Under a limit it goes by the pause's own jitter: the later of two draws would spread clients less.
		jitterMs = g.jitter(a.WaitMs * limit.PauseJitter)
	}
	backoffMs := doubled(state.baseDelayMs, state.spent)
	earliest := max(g.now+backoffMs, askedUntil)
	if askedUntil-g.now > state.patience() || earliest >= c.deadline || !g.payForRetry(c, a.Result, o.Status) {
		return false
	}
	state.askedUntil, state.result, state.offline = g.now+a.WaitMs, a.Result, o.Status == NetworkError
	at := max(g.now+backoffMs+g.jitter(backoffMs*backoffJitter), state.askedUntil+jitterMs)
	c.notBefore = min(at, (earliest+c.deadline)/2)
	return true
}

// doubled is a backoff after a number of others.
func doubled(firstMs Millis, times int) Millis {
	return min(firstMs*float64(int64(1)<<min(times, 30)), max(longestBackoffMs, firstMs))
}

// backOff has a call wait for the time of its next attempt.
func (g *Governor) backOff(c *call) {
	g.enter(c, sleeping)
	g.resume(c)
}

// payForRetry charges a retry to the call and, for a failure, to its scope. It is false if either has run out.
func (g *Governor) payForRetry(c *call, result limit.Result, status int) bool {
	state, s, r := &c.retry, c.scope, c.attempt.Reach
	most := state.limit
	if most == Default {
		most = defaultRetries
		switch {
		case r == nil || !result.Bad():
		case r.Outlasts(r.GiveUpAt(c.madeAt, state.patienceMs)):
			return false
		case r.Blames(&c.attempt.Attempt):
			return true
		case r.Excuses(&c.attempt.Attempt, result, state.free):
			state.free++
			return true
		}
	}
	// What may be a refusal is not rationed while other calls get through.
	failure := result == limit.Failed || result == limit.Unavailable && status != statusOverloaded && s.passedAt < c.madeAt
	if state.spent >= most || failure && !s.tasks && !s.budget.spend(g.now) {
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
		s.limits.Each(func(l *limit.Limit) { l.Reconnect(g.now + g.jitter(onlineJitterMs)) })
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
	_ list.Incomparable

	retries float64
	at      Millis
}

func newRetryBudget(now Millis) retryBudget { return retryBudget{retries: budgetAllowance, at: now} }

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
