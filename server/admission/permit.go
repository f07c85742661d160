package admission

import (
	"time"

	"github.com/flyball/flyball/server/internal/capacity"
)

// Permit is a slot. Call Release or Discard when the work ends; later calls do nothing, and neither does a call on
// the zero Permit that comes with an error. Do not copy it.
type Permit struct {
	controller *controller
	parent     *requestContext // the request that a bulkhead's permit was taken for

	// The rest is guarded by the controller's lock.
	measurement
	admittedAt, pausedAt seconds
	start                seconds // moves on by the length of each pause
	pauses               int32   // bulkheads that it is in, and waits for its client
	bulkheads            int32   // it lends its slot in the global pool while it is in any
	ended                bool
	streamed             bool // it has given up its slots for good
}

// Release frees the slot and counts the time since admission as a latency sample.
func (p *Permit) Release() { p.end(p.parent == nil || p.parent.Err() == nil) }

// Discard frees the slot of work that failed or was cancelled. Its time counts only if it was longer than usual.
func (p *Permit) Discard() { p.end(false) }

// admit starts the clock of a request that has its slots.
func (c *controller) admit(now seconds, r *request, p *Permit) {
	c.admitted++
	c.global.inFlight++
	c.movedAt = now
	if c.global.inRounds {
		if c.global.roundLeft--; c.global.roundLeft == 0 {
			c.measureLag(now)
		}
	}
	p.controller, p.admittedAt, p.start, p.routing = c, now, now, r.routing
	if p.route != nil {
		c.beginMeasuring(now, &p.measurement)
	}
}

func (p *Permit) age() time.Duration { return duration(p.controller.now() - p.admittedAt) }

func (p *Permit) end(served bool) {
	c := p.controller
	if c == nil {
		return
	}
	now := c.lock()
	if p.ended {
		c.unlock()
		return
	}
	if !p.streamed {
		outcome := p.freeSlots(now, served)
		if served {
			c.meter.Add(outcome.Latency)
		}
	}
	p.ended = true
	if c.completed++; c.closed && c.completed == c.admitted {
		close(c.drained)
	}
	c.unlock()
	if p.parent != nil {
		p.parent.permit.resume(forBulkhead)
	}
}

// stream gives up the slots of a request that goes on. Its route takes the time so far for its latency.
func (p *Permit) stream() {
	now := p.controller.lock()
	defer p.controller.unlock()
	if !p.ended && !p.streamed {
		p.freeSlots(now, true)
		p.streamed = true
	}
}

// freeSlots stops the clock and passes the slots on.
func (p *Permit) freeSlots(now seconds, served bool) capacity.Outcome {
	c := p.controller
	if p.pauses > 0 {
		p.restart(now)
	}
	outcome := capacity.Outcome{Latency: max(0, now-p.start), Served: served}
	if c.movedAt = now; p.bulkheads == 0 {
		c.global.inFlight--
	}
	if c.global.queue.Len() > 0 {
		c.serve(now, &c.global)
	}
	if p.route != nil {
		if c.cpu != nil {
			c.cpu.end(p.route, now-p.admittedAt)
		}
		c.endMeasuring(now, &p.measurement, outcome)
	}
	return outcome
}

// waitingFor says why a request is paused.
type waitingFor int32

const (
	// forClient still counts in the global pool, since it holds memory as any request does.
	forClient waitingFor = iota
	forBulkhead
)

// pause stops the request's clock and lends out its route's slot. It reports false if the request is over.
func (p *Permit) pause(why waitingFor) bool {
	c := p.controller
	now := c.lock()
	defer c.unlock()
	if p.ended || p.streamed {
		return !p.ended
	}
	if p.pauses++; p.pauses == 1 {
		p.pausedAt = now
		p.measurement.pause()
	}
	// Most waits for a client are over in microseconds, so the next review is soon enough to pass that slot on.
	if why == forBulkhead {
		if p.bulkheads++; p.bulkheads == 1 {
			c.global.inFlight--
		}
		c.serve(now, &c.global)
		c.servePoolOf(now, p.route)
	}
	return true
}

// resume takes the slots back, over the limit if need be: admitted work is never refused.
func (p *Permit) resume(why waitingFor) {
	c := p.controller
	now := c.lock()
	defer c.unlock()
	if p.ended || p.streamed {
		return
	}
	if why == forBulkhead {
		if p.bulkheads--; p.bulkheads == 0 {
			c.global.inFlight++
		}
	}
	if p.pauses--; p.pauses == 0 {
		p.restart(now)
	}
}

func (p *Permit) restart(now seconds) {
	p.start += max(0, now-p.pausedAt)
	p.measurement.resume(p.start)
}
