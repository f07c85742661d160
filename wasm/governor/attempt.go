package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/reach"
)

// remoteAttemptMs is how long another tab's attempt is counted with no word of its end. That tab may have crashed.
const remoteAttemptMs = 5000

// attemptBegan does the accounting for an attempt that left at sentAt.
func (g *Governor) attemptBegan(c *call, cover reach.Cover, probe bool, sentAt Millis) {
	s, f := c.scope, &c.attempt
	*f = reach.Attempt{Key: c.key, Probe: probe, Write: c.flags&Write != 0}
	if f.SentAt = sentAt; !s.tasks {
		f.Demand, f.Call, f.Failures, f.Previous = c.demand(), c.sequence, c.retry.attempts, c.retry.result
	}
	c.retry.overdue = false
	c.attemptDeadline, c.stuckAt = sentAt+c.attemptTimeoutMs, Never
	if f.Write && c.ties.Ordered() && !c.ties.Serial() && c.attemptTimeoutMs >= Never {
		c.stuckAt = sentAt + c.stuckAfter()
	}
	g.enter(c, sent)
	c.retry.attempts++
	if c.ties != nil {
		g.order.Started(c.ties)
	}
	g.addAttempt(s, f, cover)
	if g.hasPeers {
		g.tellStart(s, f)
	}
}

func (g *Governor) addAttempt(s *scope, f *reach.Attempt, cover reach.Cover) {
	s.limits.Start(f, cover)
	if g.config.RateLimit > 0 {
		s.window.add(g.now, &g.config)
	}
	if tab := f.Tab; g.hasPeers {
		if tab == 0 {
			tab = g.config.Tab
		}
		s.turns.Took(tab, g.config.Tab)
	}
}

// attemptEnded learns from the end of one of this tab's attempts.
func (g *Governor) attemptEnded(c *call, a *limit.Answer) {
	s, f := c.scope, &c.attempt
	if c.flags&Write != 0 {
		g.order.Ended(c.ties)
	}
	if s.tasks {
		f.Answered = true
		return
	}
	if g.learn(s, f, a); c.flags&probes != 0 {
		g.probed(s, c.route())
	}
	if a.Result == limit.Passed {
		s.budget.earn()
		s.passedAt, s.passedPath = g.now, c.key.Path
	}
	if s.slots.adaptive {
		s.answered(c, a.Result, g.now)
	}
	if g.hasPeers {
		g.tellEnd(s, f, a)
	}
}

// learn takes in the answer to an attempt, this tab's or another's.
func (g *Governor) learn(s *scope, f *reach.Attempt, a *limit.Answer) {
	g.touch(s)
	if a.HasLevel {
		s.hear(routeOf(&f.Key), a.Level, a.Source != hint.Server, g.now)
	}
	before, random := f.Reach, 0.0
	if a.WaitMs > 0 {
		random = g.jitter(1)
	}
	s.limits.Learn(f, a, random, g.now)
	if f.High && f.Reach != before && f.Reach != nil {
		f.Reach.Expect(g.now)
	}
	if g.config.Remember && (before != nil || f.Reach != nil) {
		g.memory.changed(a.WaitMs > 0 || a.Spent())
	}
}

// learnOnly is learn for an attempt whose start was not seen.
func (g *Governor) learnOnly(s *scope, f *reach.Attempt, a *limit.Answer) {
	g.sequence++
	f.Call, f.MadeAt = g.sequence, f.SentAt
	s.limits.Start(f, s.limits.Cover(f.Key, g.now))
	g.learn(s, f, a)
	s.limits.End(f, g.now)
}

func (s *scope) expireAttempts(now Millis) {
	s.remote = false
	s.limits.Attempts.Each(func(f *reach.Attempt) {
		if f.Tab != 0 && now-f.SentAt >= remoteAttemptMs {
			s.limits.End(f, now)
		} else if f.Tab != 0 {
			s.remote = true
		}
	})
}

// Slept reports that the wall clock has gone on by this much more than the governor's own. Pauses and quotas end
// by both, since the server's clock did not stop.
func (g *Governor) Slept(ms Millis) {
	g.scopes.all.Each(func(s *scope) {
		s.limits.Slept(ms)
		s.backlog.Each(func(c *call) {
			if c.state == sleeping && c.retry.askedUntil > g.now {
				c.notBefore, c.retry.askedUntil = c.notBefore-ms, c.retry.askedUntil-ms
				g.arm(c)
			}
		})
		g.touch(s)
	})
}
