package governor

import (
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/reach"
	"github.com/flyball/flyball/wasm/internal/tabs"
)

// This file tells the app's other tabs what this one does, and takes in what they tell.

// quietAfter is how many successes with no sign of a limit end the reporting of a scope's attempts to other tabs.
const quietAfter = 64

// Message is what the latest [Broadcast] sends. It is valid until Next is called again.
func (g *Governor) Message() []byte { return g.batch.Message() }

// Greet asks the other tabs what they know. A governor does so when it is made, and should again after any time in
// which it could not hear them. They may have made any write in that time, so none from before it is retried.
func (g *Governor) Greet() {
	for _, c := range g.calls {
		if c.state != done {
			g.outdate(c)
		}
	}
	if g.config.Tab != 0 {
		g.batch.Add(g.config.Tab, &tabs.Record{Kind: tabs.Hello})
	}
}

func (g *Governor) tell(s *scope, r *tabs.Record) {
	s.asked = s.queued > 0
	r.Scope, r.HasQueue = s.key, s.asked
	g.batch.Add(g.config.Tab, r)
}

// reports is whether other tabs are told of a scope's attempts.
func (g *Governor) reports(s *scope) bool {
	return g.hasPeers && !s.tasks && (s.limits.Passes() < quietAfter || !s.limits.Empty() || g.config.RateLimit > 0)
}

func (g *Governor) wantTurn(s *scope) {
	if !s.asked && g.reports(s) {
		g.tell(s, &tabs.Record{Kind: tabs.Want})
	}
}

func recordOf(kind tabs.Kind, f *reach.Attempt) *tabs.Record {
	return &tabs.Record{
		Kind: kind, Path: f.Key.Path, Credential: f.Key.Credential, Write: f.Key.Write, Number: f.Number,
		Call: uint32(f.Call), Failures: uint32(f.Failures), Cost: f.Cost, High: f.High, Probe: f.Probe, Previous: f.Previous,
	}
}

func (g *Governor) tellStart(s *scope, f *reach.Attempt) {
	if g.reports(s) {
		g.numbered++
		f.Number = g.numbered
		r := recordOf(tabs.Start, f)
		r.AgeMs = g.now - f.MadeAt
		g.tell(s, r)
	}
}

func (g *Governor) tellEnd(s *scope, f *reach.Attempt, a *limit.Answer) {
	if f.Number != 0 || f.Reach != nil {
		r := recordOf(tabs.End, f)
		r.AgeMs, r.Answer = g.now-f.SentAt, *a
		g.tell(s, r)
	}
}

// tellState brings a new tab up to date on a scope.
func (g *Governor) tellState(s *scope) {
	if started, lastAt := s.window.recent(g.now, &g.config); started > 0 && !s.tasks {
		g.tell(s, &tabs.Record{Kind: tabs.Window, Number: uint32(started), AgeMs: g.now - lastAt})
	}
	records := s.limits.Records(g.now)
	for i, r := range records {
		same := 0
		for records[same].Limit != r.Limit {
			same++
		}
		g.tell(s, &tabs.Record{
			Kind: tabs.Binding, Path: r.Key.Path, Credential: r.Key.Credential, Write: r.Key.Write, Prefix: r.Prefix, Certain: r.Certain,
			Number: uint32(same), Call: uint32(i), Summary: r.Limit.Summary(g.now),
		})
	}
}

// Receive takes a [Governor.Message] from another tab.
func (g *Governor) Receive(message []byte) {
	var adopted [reach.MaxBindings]*reach.Reach
	tabs.Read(message, func(tab uint32, r *tabs.Record) {
		if g.config.Tab == 0 || tab == g.config.Tab || len(r.Path) > reach.MaxPathBytes {
			return
		}
		if g.hasPeers = true; r.Kind == tabs.Hello {
			g.batch.Add(g.config.Tab, &tabs.Record{Kind: tabs.Here})
			g.scopes.all.Each(g.tellState)
		}
		if r.Kind < tabs.Want {
			return
		}
		s, key := g.scopeKeyed(r.Scope), reach.Key{Path: r.Path, Credential: r.Credential, Write: r.Write}
		if s.name == "" {
			s.name = s.key
		}
		s.turns.Heard(tab, r.HasQueue)
		g.touch(s)
		switch r.Kind {
		case tabs.Start, tabs.End:
			g.receiveAttempt(s, tab, key, r)
		case tabs.Window:
			for n, _ := s.window.recent(g.now, &g.config); n < min(int(r.Number), g.config.RateLimit); n++ {
				s.window.add(g.now-r.AgeMs, &g.config)
			}
		case tabs.Binding:
			own, same := &adopted[r.Call%reach.MaxBindings], &adopted[r.Number%reach.MaxBindings]
			*own = nil
			*own = s.limits.Adopt(&reach.Record{Key: key, Prefix: r.Prefix, Certain: r.Certain}, *same, &r.Summary, g.jitter(1), g.now)
		}
	})
}

func (g *Governor) receiveAttempt(s *scope, tab uint32, key reach.Key, r *tabs.Record) {
	f := &reach.Attempt{Key: key, Probe: r.Probe, Tab: tab, Number: r.Number}
	f.Call, f.Failures, f.Cost, f.High, f.Waiting = uint64(tab)<<32|uint64(r.Call), int(r.Failures), r.Cost, r.High, len(s.turns.Peers)+s.queued
	if f.Previous = r.Previous; r.Kind == tabs.Start {
		if s.expireAttempts(g.now); s.limits.Attempts.Size-s.inFlight < tabs.MaxPeers*Screenful {
			cover := s.limits.Cover(key, g.now)
			if f.High && cover.Reach != nil {
				cover.Reach.Expect(g.now)
			}
			f.SentAt, f.MadeAt, s.remote = g.now, g.now-r.AgeMs, true
			g.addAttempt(s, f, cover)
		}
		return
	}
	for n := s.limits.Attempts.Head; n != nil; n = n.Next {
		if started := n.Item; started.Tab == tab && started.Number == r.Number {
			g.learn(s, started, &r.Answer)
			s.limits.End(started, g.now)
			return
		}
	}
	f.SentAt = g.now - r.AgeMs
	g.learnOnly(s, f, &r.Answer)
}
