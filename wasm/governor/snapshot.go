package governor

// Arrivals are measured over a short span, so that a job's one burst soon stops counting; departures over a longer
// one, so that a quota's bursts even out.
const (
	arrivalSpanMs   = 1000
	departureSpanMs = 5000
)

// meter counts events in the current span and the one before.
type meter struct {
	from            Millis
	current, before float64
	hasBefore       bool
}

func (m *meter) roll(now, spanMs Millis) {
	switch age := now - m.from; {
	case age >= 2*spanMs || m.current == 0 && m.before == 0:
		*m = meter{from: now}
	case age >= spanMs:
		*m = meter{from: m.from + spanMs, before: m.current, hasBefore: true}
	}
}

func (m *meter) mark(now, spanMs Millis) {
	if now-m.from >= spanMs || m.current == 0 {
		m.roll(now, spanMs)
	}
	m.current++
}

func (m *meter) perSecond(now, spanMs Millis) float64 {
	m.roll(now, spanMs)
	return 1000 * (m.current + m.before) / max(now-m.from+spanMs*boolTo(m.hasBefore), 1000)
}

// AppendScopes appends the state of every scope as the JSON array that the JavaScript API calls `scopes`.
func (g *Governor) AppendScopes(out []byte) []byte {
	j := append(document(out), '[')
	g.scopes.all.Each(func(s *scope) {
		in, done := s.arrivals.perSecond(g.now, arrivalSpanMs), s.departures.perSecond(g.now, departureSpanMs)
		backlog := float64(s.backlog.Size)
		level, heard := s.level.current(g.now)
		oldestMs, pauseMs := 0.0, 0.0
		if c := s.backlog.First(); c != nil {
			oldestMs = g.now - c.waitingSince
		}
		j.open()
		j.text("name", s.name)
		j.number("limit", float64(s.limit(g.now)), true)
		j.number("queued", backlog, true)
		j.number("inFlight", float64(s.inFlight), true)
		j.number("oldestWaitMs", oldestMs, true)
		j.number("inPerSecond", in, true)
		j.number("outPerSecond", done, true)
		j.number("drainMs", 1000*backlog/max(done-in, 1e-3), backlog == 0 || done > in)
		j.number("level", level, heard)
		j.key("reaches")
		j = append(j, '[')
		s.routes.all.Each(func(r *route) { pauseMs = max(pauseMs, j.route(s, r, g.now)) })
		j = append(j, ']')
		j.number("pauseMs", pauseMs, true)
		j = append(j, '}')
	})
	return append(j, ']')
}

// route writes a route that limits anything, unless a guess above it says the same. It returns the route's pause.
func (j *document) route(s *scope, r *route, now Millis) Millis {
	h := r.reach
	if h == nil || h.expired(now) {
		return 0
	}
	path := r.key
	if r.guess {
		path += "*"
	} else if above := s.routes.prefixes[directory(path)]; above != nil && above.reach == h {
		return 0
	}
	breaker := "closed"
	if h.outage.open(now) {
		breaker = "open"
	} else if h.outage.holding && h.outage.result != refused {
		breaker = "probing"
	}
	pauseMs := max(now, h.resumeAt, h.statedUntil(now), h.outage.openUntil) - now
	j.open()
	j.text("path", path)
	j.text("breaker", breaker)
	j.number("pauseMs", pauseMs, true)
	j.number("remaining", h.quota.spare, h.quota.announced && h.quota.resetAt > now)
	j.number("learnedPerSecond", 1000*float64(h.pace.batch)/max(h.pace.periodMs, 1), h.pace.batch > 0)
	*j = append(*j, '}')
	return pauseMs
}
