package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/list"
)

// A level is believed only for its own route, and only while it is fresh. Any other low level, from the page, from
// another route or from long ago, lets one key go at once as a probe, whose answer brings a level that can be believed.

const (
	// pageRoute stands for the page's own response.
	pageRoute = 1
	// longestProbeMs is how long after its key a superseded probe is aborted. One that takes longer is likely to be
	// in a queue, where an abort spares the server its work: a sudden crowd's probes would otherwise double the load.
	longestProbeMs = 250
)

// probe is a scope's latest one, until it has brought a level.
type probe struct {
	_ list.Incomparable

	call   *call
	route  uint32
	sentAt Millis
}

// HearPage takes the fields of the page's own response, which came from origin.
func (g *Governor) HearPage(origin, fields string) {
	if h := hint.Parse(fields, 0); h.HasLevel {
		s := g.scopeKeyed(origin)
		s.name = s.key
		s.hear(pageRoute, h.Level, false, g.now)
	}
}

// sendsProbe makes c the probe if the server had room on every route when it last spoke. After a probe that has
// brought no level, the server must speak again first.
func (ls *levels) sendsProbe(c *call, now Millis) bool {
	last := &ls.probe
	if level, _ := ls.highest(ls.heardAt); level > spareLevel || last.call != nil && (ls.heardAt <= last.sentAt || now-last.sentAt < levelFreshMs) {
		return false
	}
	c.flags |= probes
	last.call, last.route, last.sentAt = c, c.route(), now
	return true
}

// supersede rejects a read in favour of a newer one. A probe stays in flight while the newer one is debounced: on a
// slow network the second key comes before any answer, and aborting the probe would waste it.
func (g *Governor) supersede(older, newer *call) {
	if !older.is(probes) || older.state != sent || older.ties.Followed() || !newer.is(followsLevel) || newer.notBefore <= g.now {
		g.leave(older, CodeSuperseded)
		return
	}
	g.reject(older, CodeSuperseded, g.now)
	g.order.Outdate(older.ties)
	older.deadline = older.madeAt + longestProbeMs
	g.arm(older)
}

// dropProbe ends a superseded probe when a key is due, so that the key never waits for it.
func (g *Governor) dropProbe(s *scope) {
	if c := s.levels.probe.call; c != nil && c.is(probes) && c.settled && c.state == sent && !c.attempt.Answered {
		g.leave(c, CodeSuperseded)
	}
}

// probed shortens the waits of the keys that came while a probe was out, if it has brought a level that allows it.
func (g *Governor) probed(s *scope, route uint32) {
	own := s.levels.of(route, g.now)
	for n := s.backlog.Head; n != nil && own != nil; n = n.Next {
		if c := n.Item; c.state == sleeping && c.is(followsLevel) && c.untried() && c.route() == route {
			c.notBefore = min(c.notBefore, c.madeAt+autoDebounce(longestGapMs, own.value, true))
			g.arm(c)
		}
	}
}
