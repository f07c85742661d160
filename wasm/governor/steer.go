package governor

// Order is what the app asks of the calls with a Latest, Serial or Group key.
type Order int

const (
	// The first three are the priorities, and give one to the calls.
	_ Order = iota + Order(Low)
	// Flush ends the debounce of those with a Latest key.
	Flush
	// Cancel rejects the reads, the tasks and the unsent writes, and a Group's uploads too. With no key it rejects all
	// that is unsent, except what is Durable.
	Cancel
	// Pause keeps them from being sent, those to come included, until Resume. With no key it does so for all calls.
	Pause
	// Resume, with no key, ends every pause.
	Resume
)

// Steer carries out an order, in time that grows with the calls that it is for and not with the queue.
func (g *Governor) Steer(order Order, key string) {
	if key == "" {
		g.steerAll(order)
		return
	}
	if order >= Pause {
		g.order.Pause(key, order == Pause)
	}
	ids := g.order.Keyed(key, order != Flush)
	for _, id := range ids {
		switch c := g.calls[id]; {
		case c.state == done:
		case order == Flush:
			g.endDebounce(c)
		case order == Cancel:
			g.cancel(c, key)
		case order == Pause && c.state == queued, order == Resume && c.state == suspended:
			g.advance(c)
		case order < Flush && c.state != queued:
			g.prioritize(c, Priority(order))
		}
	}
	// Those that are queued each go to the front of their new lane, so the last goes first.
	for i := len(ids) - 1; i >= 0 && order < Flush; i-- {
		if c := g.calls[ids[i]]; c.state == queued {
			g.prioritize(c, Priority(order))
		}
	}
}

func (g *Governor) steerAll(order Order) {
	if order == Resume {
		g.order.ResumeAll()
	}
	g.paused = order == Pause || g.paused && order != Resume
	g.scopes.all.Each(func(s *scope) {
		g.touch(s)
		var ids []ID
		s.backlog.Each(func(c *call) { ids = append(ids, c.id) })
		for _, id := range ids {
			switch c := g.calls[id]; {
			case order == Cancel && c.state.waits() && !c.is(Durable):
				g.refuse(c, CodeCancelled, g.now)
			case order == Resume && c.state == suspended:
				g.advance(c)
			}
		}
	})
}

func (g *Governor) cancel(c *call, key string) {
	switch {
	case c.is(Repeated):
	case c.is(Write) && c.state.waits():
		g.refuse(c, CodeCancelled, g.now)
	case !c.is(Write), c.state == sent && !c.is(Durable) && c.ties.InGroup(key):
		g.leave(c, CodeCancelled)
	}
}

// prioritize moves a call to another lane. One that is raised goes ahead of those that were raised before, and gives
// no lower lane a turn: it is what the user is looking at now.
func (g *Governor) prioritize(c *call, priority Priority) {
	if c.flags &^= raised; priority < c.priority || priority == High {
		c.flags |= raised
	}
	if c.state == queued && (priority != c.priority || c.is(raised)) {
		lane := &c.queue.lanes[priority]
		c.place.Unlink()
		lane.InsertAfter(nil, &c.place, c)
		g.touch(c.scope)
	}
	c.priority = priority
	g.markEvictable(c)
}
