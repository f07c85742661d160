package admission

// Permit is a slot. Call Release or Discard when the work ends; later calls do nothing, and neither does a call on
// the zero Permit that comes with an error. Do not copy it.
type Permit struct {
	gate *gate
	host *exchange // the request that a bulkhead's permit was taken for

	untimed bool // admitted by acquireBriskly

	// The rest is guarded by the gate's lock.
	slot     slot
	ended    bool
	streamed bool    // it has given up its slot for good
	away     int     // bulkheads it is in; it holds no slot meanwhile
	worked   seconds // how long it had held its slot when it went away
}

// ending decides whether a request's latency is a sample.
type ending uint8

const (
	finished ending = iota
	cutShort
	// failed counts only if it was slow. Quick errors would teach a baseline that no real answer can meet.
	failed
)

// Release frees the slot and counts the time since admission as a latency sample.
func (p *Permit) Release() {
	if p.host != nil && p.host.Err() != nil {
		p.end(cutShort)
	} else {
		p.end(finished)
	}
}

// Discard frees the slot without a sample. Use it for work that was cancelled, or whose time says nothing about the
// server's load.
func (p *Permit) Discard() { p.end(cutShort) }

func (p *Permit) holdsSlot() bool { return !p.ended && !p.streamed && p.away == 0 }

func (p *Permit) end(how ending) {
	g := p.gate
	if g == nil || p.untimed && g.releaseBriskly(p) {
		return
	}
	now := g.lock()
	if p.ended {
		g.mu.Unlock()
		return
	}
	if p.holdsSlot() {
		latency := -1.0
		if took := max(0, now-p.slot.start); !p.untimed && (how == finished || how == failed && took > g.estimator.base.mean) {
			latency = took
		}
		g.give(now, p.slot, latency)
	}
	p.ended = true
	if g.completed++; g.closed && g.completed == g.admitted {
		close(g.drained)
	}
	g.mu.Unlock()
	if p.host != nil {
		p.host.permit.comeBack()
	}
}

// stream gives up the slot of a request that goes on, with no sample.
func (p *Permit) stream() {
	now := p.gate.lock()
	defer p.gate.mu.Unlock()
	if p.holdsSlot() {
		p.gate.give(now, p.slot, -1)
	}
	p.streamed = true
}

// goAway lends the slot out while the request is in a bulkhead, and stops its clock. It reports false if
// the request is over.
func (p *Permit) goAway() bool {
	now := p.gate.lock()
	defer p.gate.mu.Unlock()
	if p.holdsSlot() {
		p.worked = now - p.slot.start
		p.gate.give(now, p.slot, -1)
	}
	p.away++
	return !p.ended
}

// comeBack takes a slot again, over the limit if need be: admitted work is never refused.
func (p *Permit) comeBack() {
	now := p.gate.lock()
	defer p.gate.mu.Unlock()
	if p.away--; p.holdsSlot() {
		p.slot = p.gate.take(now - p.worked)
	}
}
