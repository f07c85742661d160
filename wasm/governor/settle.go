package governor

// Abort reports that a call's caller has left.
func (g *Governor) Abort(id ID) {
	if c := g.find(id); c != nil {
		g.leave(c, CodeAborted)
	}
}

// Body is how far a delivered response has been read.
type Body int

const (
	// Unread may still be read later, so its call can still be superseded or time out.
	Unread Body = iota
	Read
	// Streaming is being read as a stream. Another Release follows.
	Streaming
)

// Release frees a delivered call's slot, which a stream may keep.
func (g *Governor) Release(id ID, body Body) {
	c := g.find(id)
	switch {
	case c == nil || c.state != reading && c.state != lingering && c.state != streaming:
	case body == Read:
		g.forget(c)
	case body == Streaming:
		if c.state == reading && !c.scope.slots.keeps(c) {
			g.enter(c, streaming)
		}
	case c.state != lingering:
		g.linger(c)
	}
}

// delivered moves on a call whose caller has just been given its outcome.
func (g *Governor) delivered(c *call, hasBody bool) {
	if c.ties != nil {
		g.leaveLines(c)
	}
	switch {
	case !hasBody:
		g.forget(c)
	case c.state == sent:
		g.enter(c, reading)
	default:
		g.linger(c)
	}
}

func (g *Governor) linger(c *call) {
	if c.deadline >= Never && !c.ties.Supersedable() {
		g.forget(c)
		return
	}
	g.enter(c, lingering)
	g.lingering.PushBack(&c.place, c)
	if g.lingering.Size > MaxLingering {
		g.forget(g.lingering.First())
	}
}

// leave rejects one caller. The call goes on if others depend on it, or if it is a write that must finish.
func (g *Governor) leave(c *call, code Code) {
	g.reject(c, code, g.now)
	g.order.Outdate(c.ties)
	leader := g.find(c.ties.Leader())
	switch {
	case c.state == sent && c.mustFinish(code):
		c.attemptDeadline = min(c.attemptDeadline, g.now+AbandonMs)
		g.arm(c)
	case !c.ties.Followed():
		g.end(c)
		if leader != nil && leader.settled && !leader.is(Write) && !leader.ties.Followed() {
			g.end(leader)
		}
	case c.is(Write) && (c.state != sent || !c.is(outdated)):
		g.promote(c)
	default:
		g.arm(c)
	}
}

// mustFinish reports whether aborting a sent call could let a later one overtake it on the server.
func (c *call) mustFinish(code Code) bool {
	if !c.ties.Ordered() || !c.is(Write|Task) {
		return false
	}
	// An upload that its caller stops is aborted, as fetch would abort it.
	return code != CodeAborted && code != CodeCancelled || c.is(Light|Task)
}

// refuse rejects a call and its followers.
func (g *Governor) refuse(c *call, code Code, retryAt Millis) {
	for _, id := range c.ties.Followers() {
		g.reject(g.calls[id], code, retryAt)
		g.forget(g.calls[id])
	}
	g.reject(c, code, retryAt)
	g.end(c)
}

func (g *Governor) reject(c *call, code Code, retryAt Millis) {
	if !c.settled {
		g.actions = append(g.actions, Action{Kind: Reject, Call: c.id, Code: code, Value: retryAt - g.now})
	}
	c.settled, c.deadline = true, Never
}

// end stops whatever a call is doing and forgets it.
func (g *Governor) end(c *call) {
	if c.state == sent && !c.attempt.Answered {
		g.attemptEnded(c, &abandoned)
	}
	if c.state&inSlot != 0 || c.state == lingering || c.state == streaming {
		g.emit(Discard, c, 0)
	}
	g.forget(c)
}

func (g *Governor) forget(c *call) {
	g.enter(c, done)
	if c.ties != nil {
		c.ties.Unfollow()
		g.order.Outdate(c.ties)
		g.order.Ungroup(c.ties)
		g.leaveLines(c)
	}
	g.emit(Forget, c, 0)
	c.scope.departures.mark(g.now, departureSpanMs)
	if c.scope.calls--; c.scope.calls == 0 {
		g.scopes.markIdle(c.scope)
	}
}
