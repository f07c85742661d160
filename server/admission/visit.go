package admission

import "github.com/flyball/flyball/server/internal/capacity"

// place is where a request belongs. Both routes are nil in a Bulkhead.
type place struct {
	// lane is the route whose limit applies to it: its own if that is busy, or else the one that rare routes share.
	lane *route
	// rare is its own route in that second case, if there was room to follow it.
	rare    *route
	holding bool // it counts towards its lane's limit
}

// own is the route that knows most about the request.
func (p *place) own() *route {
	if p.rare != nil && p.rare.arrivals >= busyArrivals {
		return p.rare
	}
	return p.lane
}

func (p *place) levelAt(now seconds) float64 {
	if p.lane.pool != nil {
		return p.lane.levelAt(now)
	}
	return p.own().levelAt(now)
}

// ask adds to the demand that the levels are worked out from.
func (p *place) ask(count float64) {
	if p.lane.level.Asked += count; p.lane.pool != nil {
		p.lane.pool.level.Asked += count
	}
	if p.rare != nil {
		p.rare.level.Asked += count
	}
}

func (p *place) hold() {
	if p.lane != nil {
		p.holding = true
		p.lane.count(1)
	}
}

func (p *place) letGo() {
	p.holding = false
	p.lane.count(-1)
}

// leave lets the request's routes be forgotten.
func (p *place) leave() {
	if p.lane != nil {
		p.lane.users--
	}
	if p.rare != nil {
		p.rare.users--
	}
}

// visit is what the models remember of an admitted request. The request carries it.
type visit struct {
	place
	seat, rareSeat capacity.Seat

	// pool is the one that admitted it, and peer another that its route is being compared with. Either may be nil.
	pool, peer     *pool
	wait, peerWait seconds // that they expected
	mark           capacity.Mark
}

func (c *core) beginVisit(now seconds, v *visit) {
	lane := v.lane
	if p := lane.pool; p != nil {
		v.pool, v.mark, v.wait = p, p.model.Begin(now, &lane.member, p.inFlight), p.model.Wait(p.inFlight)
		p.limit = p.model.Limit()
	}
	if len(c.pools) > 0 {
		if v.peer = c.pools[lane.comparisons%len(c.pools)]; v.peer == lane.pool {
			v.peer = c.pools[(lane.comparisons+1)%len(c.pools)]
		}
		v.peerWait = v.peer.model.Wait(v.peer.inFlight)
	}
	heldBack := lane.pool != nil || lane.shadow != nil
	v.seat = lane.watch.Begin(now, heldBack)
	if v.rare != nil {
		v.rareSeat = v.rare.watch.Begin(now, heldBack)
	}
	if heldBack || !lane.busy {
		return
	}
	if evidence := lane.watch.Suspect(now); evidence != nil {
		c.suspect(now, lane, evidence)
	}
}

func (c *core) endVisit(now seconds, v *visit, outcome capacity.Outcome) {
	lane := v.lane
	v.letGo()
	v.leave()
	lane.end(now, v.seat, outcome, lane.pool != nil)
	if v.rare != nil {
		v.rare.end(now, v.rareSeat, outcome, lane.pool != nil)
	}
	if lane.shadow != nil {
		c.followShadow(now, lane, outcome)
	}
	if v.pool != nil && v.pool != lane.pool {
		v.pool.model.Withdraw(v.mark)
		v.mark = capacity.Mark{}
	}
	if p := lane.pool; p != nil {
		c.follow(now, p, p.model.End(now, &lane.member, v.mark, outcome, p.inFlight))
	}
	if v.peer != nil && (outcome.Served || outcome.Latency > v.wait) {
		c.compare(now, v, outcome.Latency)
	}
	c.servePool(now, lane.pool)
}

func (v *visit) pause() {
	v.letGo()
	if v.lane.watch.Pause(v.seat); v.rare != nil {
		v.rare.watch.Pause(v.rareSeat)
	}
	if v.pool != nil {
		v.pool.model.Pause(v.mark)
	}
}

func (v *visit) resume(start seconds) {
	v.hold()
	if v.lane.watch.Resume(v.seat, start); v.rare != nil {
		v.rare.watch.Resume(v.rareSeat, start)
	}
	if v.pool != nil {
		v.mark.Start = start
		v.pool.model.Resume(v.mark)
	}
}
