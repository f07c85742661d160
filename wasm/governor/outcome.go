package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/reach"
)

// Status values for attempts that have no HTTP status.
const (
	// NetworkError is fetch's TypeError: the server may be down, or may have refused without CORS headers.
	NetworkError = -1
	// Threw is any other rejection, and any failure of a task.
	Threw = -2
	// Returned is a task's success.
	Returned = -3
	// TimedOut answers a [TimeOut].
	TimedOut = -4
)

const (
	statusUnauthorized = 401
	statusForbidden    = 403
	statusNotFound     = 404
	statusGone         = 410
	// statusPreconditionFailed is also what a conditional write gets when its own earlier attempt was applied.
	statusPreconditionFailed = 412
	// statusConflict is the answer to a repeat of an idempotency key whose first use is still running.
	statusConflict = 409
	// statusOverloaded promises that nothing was done, but says no more of this client's rate than a 503 does.
	statusOverloaded = 529
)

// Facts qualify an outcome.
type Facts uint32

const (
	// Redirected means that the response came from another hop.
	Redirected Facts = 1 << iota
	// CrossOrigin means that script sees only the fields that the server exposed.
	CrossOrigin
	// Uncached means that the request's method or cache mode rules out an answer from the cache.
	Uncached
	// ForcedCache means that the cache may have answered whatever the response's fields say.
	ForcedCache
	// Elsewhere means that the other hop had another path, as a login page has. It is told of Durable calls only.
	Elsewhere
	// Oversize means that the body is too large to give each follower a copy.
	Oversize
	// RetryAsked, RetryDenied and Refusal carry the verdict of the app's own classifier.
	RetryAsked
	RetryDenied
	Refusal
)

// Outcome is how an attempt ended.
type Outcome struct {
	// Status is the HTTP status (0 if opaque), or one of the values for none.
	Status int
	Facts  Facts
	// Fields and ClockMs are the arguments of [hint.Parse].
	Fields  string
	ClockMs float64
	// AgeMs is how long ago the attempt ended.
	AgeMs Millis
}

// Troubled reports whether a status by itself means that the server may not have taken the request.
func Troubled(status int) bool { return classify(status).Bad() }

func classify(status int) limit.Result {
	switch status {
	case 429:
		return limit.Refused
	case 503, statusOverloaded, NetworkError:
		return limit.Unavailable
	case 408, 502, 504, 520, 521, 522, 523, 524, TimedOut:
		return limit.Failed
	case Threw:
		return limit.Abandoned
	}
	return limit.Passed
}

var (
	abandoned = limit.Answer{Result: limit.Abandoned}
	timedOut  = Outcome{Status: TimedOut}
)

// read classifies an outcome and keeps only the hints that can be believed. counted means that a quota was known to
// have room for the attempt.
func (o *Outcome) read(a *limit.Answer, counted bool) {
	if a.Result = classify(o.Status); o.Facts&Refusal != 0 {
		a.Result = limit.Refused
	}
	if o.Fields == "" {
		return
	}
	a.Hints = hint.Parse(o.Fields, o.ClockMs-o.AgeMs)
	if o.Status == statusForbidden && (a.WaitMs > 0 || a.Limited || a.Spent() && !counted) {
		a.Result = limit.Refused
	}
	if a.Result == limit.Refused && !a.HasWait && len(a.Quotas) == 0 {
		a.WaitMs = a.ResetMs
	}
	a.WaitMs = max(0, a.WaitMs-o.AgeMs)
	for i := range a.Quotas {
		a.Quotas[i].ResetMs = max(0, a.Quotas[i].ResetMs-o.AgeMs)
	}
	switch {
	case a.Result != limit.Passed || o.Facts&Uncached != 0:
		a.Source = hint.Server
	case a.Source == hint.Cache || o.Facts&ForcedCache != 0:
		a.Source, a.Quotas = hint.Cache, nil
	}
}

// Finish reports how a call's attempt ended.
func (g *Governor) Finish(id ID, o *Outcome) {
	c := g.find(id)
	if c == nil || c.state != sent {
		return
	}
	var a limit.Answer
	o.read(&a, c.attempt.Counted)
	g.attemptEnded(c, &a)
	if o.Facts&CrossOrigin != 0 {
		g.suspectHidden(c, &a)
	}
	if (o.Status != Returned && o.Status != 200 || o.Facts != 0 || c.flags&Durable != 0) && g.reconsider(c, o, &a) {
		return
	}
	if o.Facts&Oversize != 0 {
		g.disband(c)
	}
	g.conclude(c, o.Status)
}

// reconsider reports whether an outcome is not the one to deliver, and then does what is due instead.
func (g *Governor) reconsider(c *call, o *Outcome, a *limit.Answer) bool {
	if a.WaitMs == 0 && a.Result != limit.Refused && (o.Status >= 500 || o.Status == TimedOut) {
		c.retry.failures++
	}
	switch {
	case c.is(Durable) && !c.settled:
		g.weigh(c, o, a)
	case o.Status == statusPreconditionFailed && c.retry.unsure:
		g.giveUp(c)
	case !g.overtaken(c) && g.tryAgain(c, o, a):
		g.setAside(c, o, a)
		g.emit(Discard, c, 0)
		g.backOff(c)
	default:
		return false
	}
	return true
}

// conclude gives a call and its followers their outcome.
func (g *Governor) conclude(c *call, status int) {
	if status == TimedOut {
		g.refuse(c, CodeTimeout, g.now)
		return
	}
	hasBody := status >= 0
	if c.ties != nil {
		g.copyToFollowers(c, hasBody)
	}
	if c.settled {
		g.emit(Discard, c, 0)
		g.forget(c)
		return
	}
	g.emit(Deliver, c, 0)
	g.delivered(c, hasBody)
}

// copyToFollowers copies from copies, in a balanced tree, because each copy of a body adds a link that every byte
// must pass through.
func (g *Governor) copyToFollowers(c *call, hasBody bool) {
	followers := c.ties.Followers()
	for i, follower := range followers {
		source := c.id
		if i > 0 {
			source = followers[(i-1)/2]
		}
		g.emit(Copy, g.calls[follower], float64(source))
	}
	for _, id := range followers {
		follower := g.calls[id]
		follower.ties.Unfollow()
		g.emit(Deliver, follower, 0)
		g.delivered(follower, hasBody)
	}
}

// Overhear learns from a response that was delivered before the governor existed.
func (g *Governor) Overhear(r *Request, o *Outcome) {
	origin, key := r.split()
	s := g.scopeOf(r, origin)
	if s.calls == 0 {
		g.scopes.markIdle(s)
	}
	key.Path = ascii.Clone(key.Path)
	f, a := &reach.Attempt{Key: key}, &limit.Answer{}
	f.SentAt = g.now - r.AttemptAgeMs
	o.read(a, false)
	g.learnOnly(s, f, a)
}

func (g *Governor) attemptTimedOut(c *call) {
	switch {
	case c.settled && c.ties.Ordered():
		g.refuse(c, CodeTimeout, g.now)
	case c.mustFinish(CodeTimeout) && !c.is(Keyed) && !c.retry.overdue:
		// A retry now could be overtaken by this attempt, and so could the write after it.
		c.retry.overdue, c.attemptDeadline = true, g.now+AbandonMs
		g.arm(c)
		if c.is(Task) || !c.is(repeatable) || c.retry.limit == 0 {
			g.leave(c, CodeTimeout)
		}
	case c.is(Judged):
		c.attemptDeadline = Never
		g.arm(c)
		g.emit(TimeOut, c, 0)
	default:
		g.Finish(c.id, &timedOut)
	}
}

// suspectHidden warns once of a cross-origin server that limits requests and lets script see nothing about it.
func (g *Governor) suspectHidden(c *call, a *limit.Answer) {
	if g.warned || a.HasWait || len(a.Quotas) > 0 {
		return
	}
	if r := c.attempt.Reach; a.Result == limit.Refused || a.Result.Bad() && r != nil && r.Status(g.now).PerSecond > 0 {
		g.warned = true
		g.emit(WarnHidden, c, 0)
	}
}
