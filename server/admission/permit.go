package admission

import "github.com/flyball/flyball/server/internal/capacity"

// Permit is a slot. Call Release or Discard when the work ends; later calls do nothing, and neither does a call on
// the zero Permit that comes with an error. Do not copy it.
type Permit struct {
	core *core
	host *exchange // the request that a bulkhead's permit was taken for

	// The rest is guarded by the core's lock.
	visit
	admittedAt, pausedAt seconds
	start                seconds // moves on by the length of each pause
	pauses               int32   // bulkheads that it is in, and waits for its client
	bulkheads            int32   // it lends its slot at the front gate while it is in any
	ended                bool
	streamed             bool // it has given up its slots for good
}

// Release frees the slot and counts the time since admission as a latency sample.
func (p *Permit) Release() { p.end(p.host == nil || p.host.Err() == nil) }

// Discard frees the slot of work that failed or was cancelled. Its time counts only if it was longer than usual.
func (p *Permit) Discard() { p.end(false) }

// admit starts the clock of a request that is through the gates.
func (c *core) admit(now seconds, r *request, p *Permit) {
	c.admitted++
	c.front.inFlight++
	c.movedAt = now
	if g := &c.front; g.paced {
		if g.credit--; g.credit == 0 {
			c.sweep(now)
		}
	}
	p.core, p.admittedAt, p.start, p.place = c, now, now, r.place
	if p.lane != nil {
		c.beginVisit(now, &p.visit)
	}
}

func (p *Permit) end(served bool) {
	c := p.core
	if c == nil {
		return
	}
	now := c.lock()
	if p.ended {
		c.unlock()
		return
	}
	if !p.streamed {
		outcome := p.vacate(now, served)
		if served {
			c.meter.Add(outcome.Latency)
		}
	}
	p.ended = true
	if c.completed++; c.closed && c.completed == c.admitted {
		close(c.drained)
	}
	c.unlock()
	if p.host != nil {
		p.host.permit.resume(inBulkhead)
	}
}

// stream gives up the slots of a request that goes on. Its route takes the time so far for its latency.
func (p *Permit) stream() {
	now := p.core.lock()
	defer p.core.unlock()
	if !p.ended && !p.streamed {
		p.vacate(now, true)
		p.streamed = true
	}
}

// vacate stops the clock and passes the slots on.
func (p *Permit) vacate(now seconds, served bool) capacity.Outcome {
	c := p.core
	if p.pauses > 0 {
		p.restart(now)
	}
	outcome := capacity.Outcome{Latency: max(0, now-p.start), Served: served}
	if c.movedAt = now; p.bulkheads == 0 {
		c.front.inFlight--
	}
	if c.front.queue.Len() > 0 {
		c.serve(now, &c.front)
	}
	if p.lane != nil {
		if c.cpu != nil {
			c.cpu.end(p.lane, now-p.admittedAt)
		}
		c.endVisit(now, &p.visit, outcome)
	}
	return outcome
}

// absence is what a paused request is waiting for.
type absence int32

const (
	// onClient still counts at the front gate, since it holds memory as any request does.
	onClient absence = iota
	inBulkhead
)

// pause stops the request's clock and lends out its place in its route's limit. It reports false if the request is over.
func (p *Permit) pause(why absence) bool {
	c := p.core
	now := c.lock()
	defer c.unlock()
	if p.ended || p.streamed {
		return !p.ended
	}
	if p.pauses++; p.pauses == 1 {
		p.pausedAt = now
		p.visit.pause()
	}
	// Most waits for a client are over in microseconds, so the next review is soon enough to pass that place on.
	if why == inBulkhead {
		if p.bulkheads++; p.bulkheads == 1 {
			c.front.inFlight--
		}
		c.serve(now, &c.front)
		c.servePool(now, p.lane.pool)
	}
	return true
}

// resume takes the slots back, over the limit if need be: admitted work is never refused.
func (p *Permit) resume(why absence) {
	c := p.core
	now := c.lock()
	defer c.unlock()
	if p.ended || p.streamed {
		return
	}
	if why == inBulkhead {
		if p.bulkheads--; p.bulkheads == 0 {
			c.front.inFlight++
		}
	}
	if p.pauses--; p.pauses == 0 {
		p.restart(now)
	}
}

func (p *Permit) restart(now seconds) {
	p.start += max(0, now-p.pausedAt)
	p.visit.resume(p.start)
}
