package admission

import "github.com/flyball/flyball/server/internal/capacity"

// measurement is what the models in package capacity remember of an admitted request. Its Permit carries it.
type measurement struct {
	routing
	mark, rareMark capacity.DetectorMark

	// pool is the one that admitted it, and peer another that its route is being compared with. Either may be nil.
	pool, peer     *pool
	wait, peerWait seconds // that they expected
	poolMark       capacity.PoolMark
}

func (c *controller) beginMeasuring(now seconds, m *measurement) {
	r := m.route
	if p := r.pool; p != nil {
		m.pool, m.poolMark, m.wait = p, p.model.Begin(now, &r.member, p.inFlight), p.model.Wait(p.inFlight)
		p.limit = p.model.Limit()
	}
	if len(c.pools) > 0 {
		if m.peer = c.pools[r.peersTried%len(c.pools)]; m.peer == r.pool {
			m.peer = c.pools[(r.peersTried+1)%len(c.pools)]
		}
		m.peerWait = m.peer.model.Wait(m.peer.inFlight)
	}
	heldBack := r.pool != nil || r.dryRun != nil
	m.mark = r.detector.Begin(now, heldBack)
	if m.rare != nil {
		m.rareMark = m.rare.detector.Begin(now, heldBack)
	}
	if !heldBack && r.busy {
		if evidence := r.detector.Suspect(now); evidence != nil {
			c.suspect(now, r, evidence)
		}
	}
}

func (c *controller) endMeasuring(now seconds, m *measurement, outcome capacity.Outcome) {
	r := m.route
	m.release()
	r.end(now, m.mark, outcome, r.pool != nil)
	if m.rare != nil {
		m.rare.end(now, m.rareMark, outcome, r.pool != nil)
	}
	if r.dryRun != nil {
		if change := r.dryRun.End(now, outcome, r.inFlight); change.To == Free {
			r.dryRun = nil
			c.note(r, change)
		}
	}
	if m.pool != nil && m.pool != r.pool {
		m.pool.model.Withdraw(m.poolMark)
		m.poolMark = capacity.PoolMark{}
	}
	if p := r.pool; p != nil {
		c.apply(now, p, p.model.End(now, &r.member, m.poolMark, outcome, p.inFlight))
	}
	if m.peer != nil && (outcome.Served || outcome.Latency > m.wait) {
		c.correlate(now, m, outcome.Latency)
	}
	c.servePoolOf(now, r)
}

func (m *measurement) pause() {
	m.freeSlot()
	m.route.detector.Pause(m.mark)
	if m.rare != nil {
		m.rare.detector.Pause(m.rareMark)
	}
	if m.pool != nil {
		m.pool.model.Pause(m.poolMark)
	}
}

func (m *measurement) resume(start seconds) {
	m.takeSlot()
	m.route.detector.Resume(m.mark, start)
	if m.rare != nil {
		m.rare.detector.Resume(m.rareMark, start)
	}
	if m.pool != nil {
		m.poolMark.Start = start
		m.pool.model.Resume(m.poolMark)
	}
}
