package governor

import "github.com/flyball/flyball/wasm/hint"

// calmAfter is how many successes with no sign of a limit end the reporting of a scope's flights to other tabs.
const calmAfter = 64

// tabs lets an app's governors act as one client. Each reports its flights in limited scopes, and treats the
// others' as its own, so that all learn the same things. None owns a share, so none can take one with it.
type tabs struct {
	// company means that another tab has been heard from.
	company  bool
	numbered uint32
	pending  encoder
	message  []byte
}

// Records in a message. After the sender's Tab, each is its kind, its scope's name, whether the sender has calls
// queued there, and then its own fields.
const (
	recordHello = iota + 1
	recordHere
	recordWant
	recordStart
	recordEnd
	recordState
)

// Message is what the latest [Broadcast] sends. It holds scope names, paths and numbers: never a query, a header's
// text or a body. It is valid until Next is called again.
func (g *Governor) Message() []byte { return g.tabs.message }

func (g *Governor) greet() {
	if g.config.Tab != 0 {
		g.record(recordHello, &scope{})
	}
}

func (g *Governor) record(kind int, s *scope) *encoder {
	e := &g.tabs.pending
	if len(e.bytes) == 0 {
		e.numbers(float64(g.config.Tab))
	}
	s.turns.asked = s.queued > 0
	e.numbers(float64(kind), boolTo(s.turns.asked))
	e.text(s.name)
	return e
}

func (g *Governor) flushMessages() {
	if t := &g.tabs; len(t.pending.bytes) > 0 {
		t.message, t.pending.bytes = t.pending.bytes, t.message[:0]
		g.actions = append(g.actions, Action{Kind: Broadcast})
	}
}

// sharesWithTabs is false once a message is so large that its receivers would refuse it.
func (g *Governor) sharesWithTabs(s *scope) bool {
	return g.tabs.company && !s.tasks && len(g.tabs.pending.bytes)+len(s.name) < MaxTextBytes/2
}

func (g *Governor) limited(s *scope) bool {
	return s.past.count < calmAfter || s.routes.all.Size > 0 || g.config.RateLimit > 0
}

func (g *Governor) wantTurn(s *scope) {
	if !s.turns.asked && g.sharesWithTabs(s) && g.limited(s) {
		g.record(recordWant, s)
	}
}

func (g *Governor) tellStart(s *scope, f *flight, planned plan) {
	if !g.sharesWithTabs(s) || !g.limited(s) {
		return
	}
	g.tabs.numbered++
	f.number = g.tabs.numbered
	e := g.record(recordStart, s)
	e.text(f.path)
	e.numbers(float64(f.number), boolTo(f.high), boolTo(f.probe), boolTo(planned.opens), planned.periodMs)
}

func (g *Governor) tellEnd(s *scope, f *flight, result result, h *hint.Hints) {
	if !g.sharesWithTabs(s) || f.number == 0 && f.reach == nil {
		return
	}
	e := g.record(recordEnd, s)
	e.text(f.path)
	q := &h.Quota
	e.numbers(float64(f.number), g.now-f.sentAt, float64(result), boolTo(h.HasWait), h.WaitMs, boolTo(h.Cacheable),
		boolTo(h.HasLevel), h.Level, boolTo(h.HasQuota), q.Remaining, q.Limit, boolTo(q.HasReset), q.ResetMs, q.Policy)
	var learned pace
	if f.reach != nil && result.bad() {
		learned = f.reach.pace
	}
	learned.encode(e, g.now)
}

// Receive takes a [Governor.Message] from another tab. A malformed one is ignored from where it goes wrong.
func (g *Governor) Receive(message []byte) {
	d := &decoder{bytes: message}
	tab := uint32(d.number())
	if tab == 0 || g.config.Tab == 0 || tab == g.config.Tab {
		return
	}
	g.tabs.company = true
	for len(d.bytes) > 0 {
		kind, hungry, name := d.number(), d.flag(), d.text()
		switch {
		case d.broken:
		case kind == recordHello:
			g.record(recordHere, &scope{})
			g.scopes.all.Each(g.tellState)
		case kind != recordHere:
			s := g.scopeNamed(name)
			s.turns.heard(tab, hungry)
			g.touch(s)
			switch kind {
			case recordStart:
				g.receiveStart(s, tab, d)
			case recordEnd:
				g.receiveEnd(s, tab, d)
			case recordState:
				g.receiveState(s, d)
			}
		}
	}
}

func (g *Governor) receiveStart(s *scope, tab uint32, d *decoder) {
	f := &flight{tab: tab, path: d.path(), number: uint32(d.number()), high: d.flag(), probe: d.flag()}
	planned := plan{opens: d.flag(), periodMs: d.number()}
	s.expireFlights(g.now)
	if d.broken || s.flights.Size-s.inFlight >= maxPeers*maxSlots {
		return
	}
	r := s.routeFor(f.path, g.now)
	if f.high && r.reach != nil {
		r.reach.interactive.mark(g.now)
	}
	s.turns.remote = true
	g.addFlight(s, r, f, planned)
}

func (g *Governor) receiveEnd(s *scope, tab uint32, d *decoder) {
	path, number, ageMs, result := d.path(), uint32(d.number()), d.number(), result(min(d.number(), float64(failed)))
	h := hint.Hints{
		HasWait: d.flag(), WaitMs: d.number(), Cacheable: d.flag(), HasLevel: d.flag(), Level: min(d.number(), 1), HasQuota: d.flag(),
		Quota: hint.Quota{Remaining: d.number(), Limit: d.number(), HasReset: d.flag(), ResetMs: d.number(), Policy: d.number()},
	}
	learned := decodePace(d, g.now)
	if d.broken {
		return
	}
	var f *flight
	s.flights.Each(func(other *flight) {
		if other.tab == tab && other.number == number {
			f = other
		}
	})
	if f != nil {
		g.learn(s, f, result, &h)
		s.dropFlight(f, g.now)
	} else {
		f = &flight{tab: tab, path: path, sentAt: g.now - ageMs, crowded: true}
		g.learnOnly(s, f, result, &h)
	}
	// Tabs see events in slightly different orders, so what they learn would drift apart. The one refused decides.
	if learned.batch > 0 && f.reach != nil {
		f.reach.pace.adopt(&learned)
	}
}

// tellState brings a new tab up to date on a scope.
func (g *Governor) tellState(s *scope) {
	started, lastStartAt := s.window.recent(g.now, &g.config)
	var live []*route
	s.routes.all.Each(func(r *route) {
		if r.reach != nil && !r.reach.expired(g.now) {
			live = append(live, r)
		}
	})
	if len(live) == 0 && started == 0 || !g.sharesWithTabs(s) {
		return
	}
	e := g.record(recordState, s)
	e.numbers(float64(started), g.now-lastStartAt, float64(len(live)))
	for _, r := range live {
		first := 0
		for live[first].reach != r.reach {
			first++
		}
		h := r.reach
		e.text(r.key)
		e.numbers(boolTo(r.guess), float64(r.score), float64(first), h.pausedUntil-g.now, h.policy, h.spanMs,
			boolTo(h.quota.announced), h.quota.limit, h.quota.spare, h.quota.resetAt-g.now)
		h.pace.encode(e, g.now)
	}
}

// receiveState fills in what this tab does not know. What it has seen for itself stands, but for a longer pause.
func (g *Governor) receiveState(s *scope, d *decoder) {
	started, lastStartAt, count := d.number(), g.now-d.number(), min(d.number(), maxRoutes)
	for n, _ := s.window.recent(g.now, &g.config); n < int(min(started, float64(g.config.RateLimit))); n++ {
		s.window.add(lastStartAt, &g.config)
	}
	reaches := make([]*reach, int(count))
	for i := range reaches {
		key, guess, score, first := d.path(), d.flag(), min(d.number(), certain), d.number()
		pauseMs, told := d.number(), newReach(g.now)
		told.policy, told.spanMs = d.number(), d.number()
		told.quota = quota{announced: d.flag(), limit: d.number(), spare: d.number(), resetAt: g.now + d.number(), heardAt: g.now}
		told.quota.remaining = told.quota.spare
		if learned := decodePace(d, g.now); learned.batch > 0 {
			told.pace.adopt(&learned)
		}
		if d.broken {
			return
		}
		if first < float64(i) {
			told = reaches[int(first)]
		}
		r := s.routes.table(guess)[key]
		if r == nil || r.reach == nil {
			r = s.bind(key, guess, told, g.now)
			r.score, r.probedAt = int(score), g.now
			s.routes.witness(key)
		}
		reaches[i] = r.reach
		r.reach.pause(pauseMs, g.jitter(pauseMs*pauseJitter), g.now)
	}
}

func (p *pace) encode(e *encoder, now Millis) {
	e.numbers(float64(p.batch), p.periodMs, p.tooShortMs, float64(p.sooner.wait), float64(p.more.wait),
		now-p.run.openedAt, float64(p.run.used), boolTo(p.run.closed))
}

func decodePace(d *decoder, now Millis) pace {
	return pace{
		batch: d.count(), periodMs: max(d.number(), 1), tooShortMs: d.number(), sooner: trial{wait: d.count()}, more: trial{wait: d.count()},
		run: run{openedAt: now - d.number(), used: d.count(), closed: d.flag()},
	}
}

// adopt takes another tab's conclusions, and keeps what refers to this tab's own flights.
func (p *pace) adopt(from *pace) {
	if p.batch == 0 {
		p.assume(from.periodMs, from.run.openedAt)
	}
	p.batch, p.periodMs, p.tooShortMs = from.batch, from.periodMs, from.tooShortMs
	p.sooner.wait, p.more.wait = from.sooner.wait, from.more.wait
	p.run.openedAt, p.run.used, p.run.closed = from.run.openedAt, from.run.used, from.run.closed
}
