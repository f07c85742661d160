package governor

import (
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/order"
)

// This file ends the turn of a write that keeps failing, is never answered, or could undo a later one.

const (
	// failingAfter is how many failures show that a write keeps failing. One may be chance.
	failingAfter = 2
	// StuckMs is how long an unanswered write holds back those behind it, and StuckUploadMs the same for one whose body
	// may still be on its way.
	StuckMs, StuckUploadMs = 30_000, 300_000
	// stuckLookMs is how often one that is past that looks whether any has come.
	stuckLookMs = 1000
)

// overwritten reports whether the write behind c makes it needless, and is sure to be sent.
func (g *Governor) overwritten(c *call) bool {
	newer := g.find(c.ties.Overwriter())
	return newer != nil && (!newer.is(Held) || newer.is(Repeated))
}

func (g *Governor) overtaken(c *call) bool {
	return c.retry.failures >= failingAfter && c.flags&(Write|Held) == Write && g.overwritten(c)
}

// setAside keeps the outcome of a write that is to be retried, in case the retry is called off. One that may have been
// applied tells the caller more than a later refusal.
func (g *Governor) setAside(c *call, o *Outcome, a *limit.Answer) {
	r, unsure := &c.retry, a.Result != limit.Refused && o.Status != statusOverloaded
	if !c.is(Write) || !c.is(Keyed) && !c.ties.Ordered() || r.unsure && !unsure {
		return
	}
	if r.kept, r.unsure = o.Status, unsure; o.Status != TimedOut {
		g.emit(Swap, c, 0)
	}
}

// giveUp calls off a write's retry, and settles it with the outcome that it has set aside.
func (g *Governor) giveUp(c *call) {
	if c.is(Durable) {
		g.hold(c, Overtaken)
		return
	}
	g.emit(Swap, c, 0)
	g.conclude(c, c.retry.kept)
}

// Written reports a write that another tab made r.AgeMs ago, by its Method, URL, Latest key and Range. Earlier ones
// that would undo it are not retried, and are not sent at all where either replaces the other.
func (g *Governor) Written(r *Request) {
	g.order.Rivals(&order.Call{Method: r.Method, Resource: r.resource(), Latest: r.Latest, Range: r.Range}, func(id ID, clashes bool) {
		switch c := g.calls[id]; {
		case c.state == done || c.madeAt > g.now-r.AgeMs:
		case clashes && !c.is(Durable) && c.retry.attempts == 0:
			g.refuse(c, CodeOvertaken, g.now)
		default:
			g.outdate(c)
		}
	})
}

// outdate leaves a write no retry. The outbox keeps its own in order across tabs.
func (g *Governor) outdate(c *call) {
	if c.flags&(Write|Durable) == Write && c.ties.Ordered() {
		if c.flags |= outdated; c.state.waits() && c.state != joined && c.retry.attempts > 0 {
			g.giveUp(c)
		}
	}
}

// stuckAfter grows with each failure, so that a slow Durable write is not cut short for ever.
func (c *call) stuckAfter() Millis {
	if c.is(Light) {
		return StuckMs * float64(1+c.retry.failures)
	}
	return StuckUploadMs * float64(1+c.retry.failures)
}

// unstick lets the writes behind an unanswered one go. If they do not make it needless, it may still be answered.
func (g *Governor) unstick(c *call) {
	switch {
	case c.settled || !c.ties.Obstructs():
		c.stuckAt = g.now + stuckLookMs
		g.arm(c)
	case c.is(Durable):
		c.retry.failures++
		g.Finish(c.id, &timedOut)
	case g.overwritten(c):
		g.refuse(c, CodeOvertaken, g.now)
	default:
		c.flags, c.stuckAt = c.flags|outdated, Never
		g.arm(c)
		g.leaveLines(c)
	}
}
