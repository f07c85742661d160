package governor

import "github.com/flyball/flyball/wasm/internal/order"

// This file acts on what package order says of a call's ties to others.

// tie puts a new call on its lines, debounces it, and supersedes the older read on its key.
func (g *Governor) tie(c *call, r *Request, origin string, madeAt Millis) {
	c.ties = g.order.Join(&order.Call{
		ID: c.id, Write: c.is(Write), Ordered: c.is(Ordered), Method: r.Method, Origin: origin, Resource: r.resource(),
		Latest: r.Latest, Serial: r.Serial, Group: r.Group, Variant: r.Variant, Credential: r.Credential, Private: c.is(Private),
		Collapsible: c.is(Collapsible), Durable: c.is(Durable), Range: r.Range,
	})
	if r.Latest == "" {
		return
	}
	older := g.find(c.ties.Before())
	g.debounce(c, older, r, madeAt)
	if older != nil && !c.is(Write) {
		g.supersede(older, c)
	}
}

// leaveLines lets the calls behind c go on.
func (g *Governor) leaveLines(c *call) { g.unblock(g.order.Leave(c.ties)) }

// unblock leaves the calls' advance to the timers: advancing may refuse a call, which frees the next, and doing that
// in place would recurse as deep as the line is long.
func (g *Governor) unblock(ids []ID) {
	for _, id := range ids {
		if c := g.calls[id]; c.state == blocked {
			c.notBefore = g.now
			g.enter(c, sleeping)
		}
	}
}

// Requeue moves a waiting call behind all others on its keys and URL. It makes room for a [Durable] call that was
// submitted later but stored earlier.
func (g *Governor) Requeue(id ID) {
	if c := g.find(id); c != nil && c.state.waits() && c.state != joined && c.ties.Ordered() {
		g.unblock(g.order.Requeue(c.ties))
		g.advance(c)
	}
}

// displace lets a write that is new, or has just been let go, take the place of the one before it.
func (g *Governor) displace(c *call) {
	g.collapse(c)
	if older := g.find(c.ties.Ahead()); older != nil && older.state.waits() && g.overtaken(older) {
		g.giveUp(older)
	}
}

// resume advances a call that has been held or sent, and lets a write that came meanwhile replace it.
func (g *Governor) resume(c *call) {
	g.advance(c)
	if newer := g.find(c.ties.Replacement()); newer != nil {
		g.collapse(newer)
	}
}

// collapse has c replace the write before it on its key and URL, if nothing can tell the difference. A write that is
// held may not be stored yet, or may be another tab's to send.
func (g *Governor) collapse(c *call) {
	switch older := g.find(c.ties.Replaceable()); {
	case older == nil || !older.state.waits() || older.settled || (older.flags|c.flags)&Held != 0:
	case older.is(Durable):
		g.judge(older, Replaced, float64(c.id))
		g.forget(older)
	default:
		g.follow(older, c)
		g.leaveLines(older)
	}
}

func (g *Governor) follow(c, leader *call) {
	g.enter(c, joined)
	c.ties.Follow(leader.ties)
}

// promote ends a write whose caller has left, and gives its place to the newest write that it had replaced.
func (g *Governor) promote(c *call) {
	newest := g.calls[c.ties.Yield()]
	g.end(c)
	if newest.ties.Leader() == 0 {
		g.advance(newest)
	}
}

// share joins a read that is ready to go to an identical one, or else offers it for others to join. It never joins
// one whose answer could be older than a write that c's caller has already made.
func (g *Governor) share(c *call) bool {
	if c.retry.attempts > 0 || c.ties.Followed() {
		return false
	}
	id, current := g.order.Identical(c.ties)
	if leader := g.find(id); leader != nil && (leader.state == sent && current || leader.state != sent && leader.state != suspended && leader.priority <= c.priority) {
		g.follow(c, leader)
		return true
	}
	g.order.Offer(c.ties)
	return false
}

// Followed reports whether others are waiting for a shared read's response.
func (g *Governor) Followed(id ID) bool {
	c := g.find(id)
	return c != nil && c.ties.Followed()
}

// disband sends each follower of a shared read on its own.
func (g *Governor) disband(leader *call) {
	for id := leader.ties.Dismiss(); id != 0; id = leader.ties.Dismiss() {
		g.advance(g.calls[id])
	}
}
