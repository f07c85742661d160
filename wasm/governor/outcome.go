package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/ascii"
)

// Status values for attempts that have no HTTP status.
const (
	// NetworkError is fetch's TypeError: the server may be down, or may have refused without CORS headers.
	NetworkError = -1
	// Threw is any other rejection, and any failure of a task.
	Threw = -2
	// Returned is a task's success.
	Returned = -3
)

// statusConflict with a wait is the answer to a repeat of an idempotency key whose first use is still running.
const statusConflict = 409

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
	// Oversize means that the body is too large to give each follower a copy.
	Oversize
	// RetryAsked and RetryDenied carry the verdict of the app's own classifier.
	RetryAsked
	RetryDenied
)

// Outcome is how an attempt ended.
type Outcome struct {
	// Status is the HTTP status (0 if opaque), or NetworkError, Threw or Returned.
	Status int
	Facts  Facts
	// Fields and ClockMs are the arguments of [hint.Parse].
	Fields  string
	ClockMs float64
	// AgeMs is how long ago the attempt ended.
	AgeMs Millis
}

// result is what an attempt says about the server.
type result uint8

const (
	passed      result = iota // the server took it, whatever it then answered
	abandoned                 // nothing: it was aborted, or failed for a reason of the client's
	refused                   // 429, or a 403 that means the same
	unavailable               // 503: a refusal or a failure
	unreachable               // a network error: a refusal or a failure
	failed                    // 408, 502, 504 or an attempt timeout
)

func (r result) bad() bool          { return r >= refused }
func (r result) mayBeRefusal() bool { return r.bad() && r != failed }

// Troubled reports whether a status can mean that the server did not take the request. With signalled set, the
// response has fields that may ask for a wait.
func Troubled(status int, signalled bool) bool {
	return classify(status, &hint.Hints{HasWait: signalled}).bad() || signalled && status == statusConflict
}

func classify(status int, h *hint.Hints) result {
	switch status {
	case 429:
		return refused
	case 403:
		if h.HasWait || h.HasQuota && h.Quota.Remaining == 0 {
			return refused
		}
	case 503:
		return unavailable
	case NetworkError:
		return unreachable
	case 408, 502, 504:
		return failed
	case Threw:
		return abandoned
	}
	return passed
}

var noHints hint.Hints

// read classifies an outcome and keeps only the hints that can be believed.
func (o *Outcome) read() (result, hint.Hints) {
	if o.Fields == "" {
		return classify(o.Status, &noHints), noHints
	}
	h := hint.Parse(o.Fields, o.ClockMs-o.AgeMs)
	h.WaitMs, h.Quota.ResetMs = max(0, h.WaitMs-o.AgeMs), max(0, h.Quota.ResetMs-o.AgeMs)
	result := classify(o.Status, &h)
	h.Cacheable = result == passed && o.Facts&Uncached == 0 && (h.Cacheable || o.Facts&ForcedCache != 0)
	h.HasQuota = h.HasQuota && !h.Cacheable
	if result.bad() && !h.HasWait && h.HasQuota && h.Quota.Remaining == 0 && h.Quota.HasReset {
		h.WaitMs, h.HasWait = h.Quota.ResetMs, true
	}
	return result, h
}

// Finish reports how a call's attempt ended.
func (g *Governor) Finish(id ID, o *Outcome) {
	c := g.find(id)
	if c == nil || c.state != sent {
		return
	}
	result, h := o.read()
	g.land(c, result, &h)
	if o.Facts&CrossOrigin != 0 {
		g.suspectHidden(c, result, &h)
	}
	if (o.Status != Returned && o.Status != 200 || o.Facts != 0) && g.tryAgain(c, o, result, &h) {
		return
	}
	if o.Facts&Oversize != 0 {
		g.disband(c)
	}
	hasBody := o.Status >= 0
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
	origin, path := r.split()
	s := g.scopeOf(r, origin)
	if s.calls == 0 {
		g.scopes.rest(s)
	}
	result, h := o.read()
	g.learnOnly(s, &flight{path: ascii.Clone(path), sentAt: g.now - r.AttemptAgeMs}, result, &h)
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
	default:
		g.land(c, failed, &noHints)
		if !g.tryAgain(c, &Outcome{}, failed, &noHints) {
			g.refuse(c, CodeTimeout, g.now)
		}
	}
}

// suspectHidden warns once of a cross-origin server that limits requests and lets script see nothing about it.
func (g *Governor) suspectHidden(c *call, result result, h *hint.Hints) {
	if g.warned || h.HasWait || h.HasQuota {
		return
	}
	if r := c.flight.reach; result == refused || result.bad() && r != nil && r.pace.batch > 0 {
		g.warned = true
		g.emit(WarnHidden, c, 0)
	}
}
