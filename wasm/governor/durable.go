package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/limit"
)

// A Durable call goes in rounds. Each is a life like any other call's, with its retries. Where that would end with the
// write neither accepted nor turned down, it rests, and begins again. Only the first round retries failures.

// firstRestMs doubles with each round.
const firstRestMs = 1000

// Verdict is what a [Judge] says of a [Durable] call.
type Verdict = Code

const (
	// Again and Paused mean that it goes again in Value milliseconds. With Paused, the server asked for that wait, so
	// it binds other visits too.
	Again Verdict = iota + 1
	Paused
	// Accepted and the next three leave it [Held].
	Accepted
	// Failed means that the server has turned it down.
	Failed
	// Strayed means that the answer may be a login page's, and says nothing of the write.
	Strayed
	// Overtaken means that it keeps failing, and a newer write makes it needless.
	Overtaken
	// Replaced means that it has collapsed into the call whose ID is Value. Its [Forget] follows.
	Replaced
)

func (g *Governor) judge(c *call, verdict Verdict, value float64) {
	g.actions = append(g.actions, Action{Kind: Judge, Call: c.id, Code: verdict, Value: value})
	if c.state == sent {
		g.emit(Discard, c, 0)
	}
}

// hold keeps a call in its place until the outbox has recorded a verdict.
func (g *Governor) hold(c *call, verdict Verdict) {
	g.judge(c, verdict, 0)
	c.flags |= Held
	g.enter(c, held)
}

// verdict is what an answer means by itself.
func (c *call) verdict(o *Outcome, a *limit.Answer) Verdict {
	switch status := o.Status; {
	case status >= 0 && status < 500 && (o.Facts&Elsewhere != 0 || status < 400 && status/100 != 2):
		return Strayed
	case a.Result == limit.Refused && a.Advice != hint.DoNotRetry:
		return Again
	case status/100 == 2, c.is(deletes) && c.is(Repeated) && (status == statusNotFound || status == statusGone):
		return Accepted
	case status == statusUnauthorized,
		a.Advice != hint.DoNotRetry && (a.Result != limit.Passed || status >= 500 || status == statusConflict && a.HasWait):
		return Again
	}
	return Failed
}

// weigh acts on the end of an attempt.
func (g *Governor) weigh(c *call, o *Outcome, a *limit.Answer) {
	verdict := c.verdict(o, a)
	c.flags |= Repeated
	down := a.Result.Bad() && a.Result != limit.Refused
	if down {
		c.scope.downAt = g.now
	} else if verdict == Accepted {
		c.scope.downAt = 0
	}
	switch {
	case verdict == Accepted || verdict == Strayed:
		g.hold(c, verdict)
	case verdict == Again && g.overtaken(c):
		g.hold(c, Overtaken)
	case (c.retry.rounds == 0 || !down) && g.tryAgain(c, o, a):
		g.judgeAgain(c)
		g.backOff(c)
	case verdict == Failed:
		g.hold(c, Failed)
	default:
		g.endRound(c, g.now+a.WaitMs)
		g.resume(c)
	}
}

// skipsRound is asked as a round begins. Where another write has just found the server down, thousands that have
// failed before need not each find out.
func (g *Governor) skipsRound(c *call) bool {
	c.madeAt = g.now
	skips := c.retry.rounds > 0 && c.scope.downAt > max(g.now-firstRestMs, 0)
	if skips {
		g.endRound(c, g.now)
	}
	return skips
}

// putOff ends the wait of a call that could not leave in time.
func (g *Governor) putOff(c *call, code Code, until Millis) {
	switch {
	case !c.is(Durable):
		g.refuse(c, code, until)
	case code == CodePaused:
		g.endRound(c, until)
	default:
		g.endRound(c, g.now)
	}
}

// endRound has a call rest until its next round.
func (g *Governor) endRound(c *call, askedUntil Millis) {
	r := &c.retry
	restMs := doubled(firstRestMs, r.rounds)
	r.rounds++
	r.askedUntil, r.offline = askedUntil, askedUntil <= g.now
	c.notBefore = max(g.now+restMs, askedUntil) + g.jitter(restMs*backoffJitter)
	g.judgeAgain(c)
	g.beginRound(c, c.notBefore, askedUntil)
}

func (g *Governor) beginRound(c *call, at, askedUntil Millis) {
	c.notBefore, c.alone = at, false
	g.enter(c, sleeping)
	r := &c.retry
	r.attempts, r.spent, r.free, r.last, r.askedUntil = 0, 0, 0, false, askedUntil
	g.arm(c)
}

// judgeAgain tells the outbox when a call goes again.
func (g *Governor) judgeAgain(c *call) {
	verdict := Again
	if c.retry.askedUntil > g.now {
		verdict = Paused
	}
	g.judge(c, verdict, c.notBefore-g.now)
}
