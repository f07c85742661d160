package governor

import "github.com/flyball/flyball/wasm/internal/order"

// This file acts on what package order says of a call's ties to others.

// tie puts a new call on its lines, debounces it, and supersedes the older read on its key.
func (g *Governor) tie(c *call, r *Request, origin string, madeAt Millis) {
	c.ties = g.order.Join(&order.Call{
		ID: c.id, Write: c.is(Write), Ordered: c.is(Ordered), Method: r.Method, Origin: origin, Resource: r.resource(),
		Latest: r.Latest, Serial: r.Serial, Variant: r.Variant, Credential: r.Credential, Private: c.is(Private),
	})
	if r.Latest == "" {
		return
	}
	older := g.find(c.ties.Before())
	g.debounce(c, older, r, madeAt)
	if older != nil && !c.is(Write) {
		g.leave(older, CodeSuperseded)
	}
}

// leaveLines lets the calls behind c go on. Their advance is left to the timers: advancing may refuse a call, which
// frees the next, and doing that in place would recurse as deep as the line is long.
func (g *Governor) leaveLines(c *call) {
	for _, id := range g.order.Leave(c.ties) {
		if id != 0 && g.calls[id].state == blocked {
			g.calls[id].notBefore = g.now
			g.enter(g.calls[id], sleeping)
		}
	}
}

// collapse makes the write before c on its key and URL a follower of c, if nothing can tell the difference.
func (g *Governor) collapse(c *call) {
	older := g.find(c.ties.Replaceable())
	if older != nil && older.state.waits() && !older.settled && older.is(Collapsible) && c.is(Collapsible) {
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
	if leader := g.find(id); leader != nil && (leader.state == sent && current || leader.state != sent && leader.priority <= c.priority) {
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

// Cancel rejects the reads, tasks and unsent writes with a Latest or Serial key.
func (g *Governor) Cancel(key string) {
	for _, id := range g.order.WithLatest(key, true) {
		switch c := g.calls[id]; {
		case c.state == done || c.is(Write) && !c.state.waits():
		case c.is(Write):
			g.refuse(c, CodeCancelled, g.now)
		default:
			g.leave(c, CodeCancelled)
		}
	}
}

// Flush ends the debounce of the calls with a Latest key.
func (g *Governor) Flush(key string) {
	for _, id := range g.order.WithLatest(key, false) {
		g.endDebounce(g.calls[id])
	}
}
