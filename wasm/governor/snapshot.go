package governor

import (
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
	"github.com/flyball/flyball/wasm/internal/reach"
)

// Arrivals are measured over a short span, so that a job's one burst soon stops counting; departures over a longer
// one, so that a quota's bursts even out.
const (
	arrivalSpanMs   = 1000
	departureSpanMs = 5000
)

// meter counts events in the current span and the one before.
type meter struct {
	_ list.Incomparable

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
	countedMs := now - m.from
	if m.hasBefore {
		countedMs += spanMs
	}
	return 1000 * (m.current + m.before) / max(countedMs, 1000)
}

// AppendScopes appends the state of every scope as the JSON array that the JavaScript API calls `scopes`.
func (g *Governor) AppendScopes(out []byte) []byte {
	j := document(out)
	j.put("[")
	g.scopes.all.Each(func(s *scope) {
		if s.name == "" {
			return
		}
		in, done := s.arrivals.perSecond(g.now, arrivalSpanMs), s.departures.perSecond(g.now, departureSpanMs)
		backlog := float64(s.backlog.Size)
		level, heard := s.levels.highest(g.now)
		slots := s.slotsAt(level)
		if s.slots.adaptive && level <= crowdedLevel {
			slots = max(slots, s.inFlight)
		}
		oldestMs, pauseMs := 0.0, 0.0
		if c := s.backlog.First(); c != nil {
			oldestMs = g.now - c.waitingSince
		}
		j.open("{")
		j.text("name", s.name)
		j.number("limit", float64(slots), true)
		j.number("queued", backlog, true)
		j.number("inFlight", float64(s.inFlight), true)
		j.number("oldestWaitMs", oldestMs, true)
		j.number("inPerSecond", in, true)
		j.number("outPerSecond", done, true)
		j.number("drainMs", 1000*backlog/max(done-in, 1e-3), backlog == 0 || done > in)
		j.number("level", level, heard)
		j.key("reaches")
		j.put("[")
		for _, r := range s.limits.Records(g.now) {
			pauseMs = max(pauseMs, j.reach(&r, g.now))
		}
		j.put("]")
		j.number("pauseMs", pauseMs, true)
		j.put("}")
	})
	j.put("]")
	return j
}

// reach writes a binding if it limits anything, and returns its pause.
func (j *document) reach(r *reach.Record, now Millis) Millis {
	status, quota := r.Limit.Status(now), r.Limit.Summary(now)
	if status == (limit.Status{}) && quota.ResetMs == 0 && !r.Limit.Walled() {
		return 0
	}
	path, breaker := r.Key.Path, "closed"
	if r.Prefix {
		path += "*"
	}
	if status.Down {
		breaker = "open"
	} else if status.Faulty {
		breaker = "probing"
	}
	j.open("{")
	j.text("path", path)
	j.text("breaker", breaker)
	j.number("pauseMs", status.ClosedMs, true)
	j.number("remaining", quota.Remaining, quota.ResetMs > 0)
	j.number("learnedPerSecond", status.PerSecond, status.PerSecond > 0)
	j.put("}")
	return status.ClosedMs
}
