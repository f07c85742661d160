package admission

import (
	"context"
	"time"

	"github.com/flyball/flyball/server/internal/queue"
)

// waiter is a request in a queue. Its outcome is set, under the lock, before done is closed.
type waiter struct {
	request
	queued  queue.Waiter[*waiter]
	done    chan struct{}
	settled bool
	permit  Permit
	refusal Refusal
}

// wait queues a request, gives up the lock, and blocks until it is admitted, refused, out of time or cancelled.
func (c *controller) wait(ctx context.Context, now seconds, r *request, permit *Permit) (float64, Refusal, error) {
	w := &waiter{request: *r, done: make(chan struct{})}
	w.queued = queue.Waiter[*waiter]{Request: w, Since: now, Deadline: r.deadline, Left: ctx.Done()}
	c.push(w)
	c.unlock()

	var late <-chan time.Time
	if slack := r.deadline - now; slack < longestBudget.Seconds() {
		timer := time.NewTimer(duration(slack))
		defer timer.Stop()
		late = timer.C
	}
	select {
	case <-w.done:
	case <-ctx.Done():
	case <-late:
	}
	why := queue.TooLate
	if ctx.Err() != nil {
		why = queue.Abandoned
	}
	if now = c.lock(); !w.settled {
		w.pool.queue.Dismiss(now, &w.queued, why)
	}
	level := c.levelOf(now, w.routing)
	if w.permit.controller != nil {
		*permit = w.permit
		permit.admittedAt = now // The wait to be woken is no work of its own.
		c.unlock()
		return level, Refusal{}, nil
	}
	c.unlock()
	if w.refusal.Reason == "" {
		return level, Refusal{}, ctx.Err()
	}
	c.logRefusalsIfDue(now)
	return level, w.refusal, nil
}

func (c *controller) push(w *waiter) {
	w.queued.Class = w.class
	w.pool.queue.Push(&w.queued)
	c.queued++
	c.setTimer()
}

// serve fills a pool's free slots from its queue.
func (c *controller) serve(now seconds, p *pool) {
	for p.hasRoom() {
		next := p.queue.Pop(now)
		if next == nil {
			return
		}
		c.queued--
		if w := next.Request; p == &c.global {
			c.admitWaiter(now, w)
		} else {
			w.pool = &c.global
			c.advance(now, w)
		}
	}
}

// servePoolOf is serve for a route's pool, if it has one, whose limit may just have moved.
func (c *controller) servePoolOf(now seconds, r *route) {
	if p := r.pool; p != nil {
		p.limit = p.model.Limit()
		c.serve(now, p)
	}
}

// advance takes a waiter that is in no queue to its pool, and as far beyond as it can go.
func (c *controller) advance(now seconds, w *waiter) {
	if c.pass(&w.request) {
		c.admitWaiter(now, w)
	} else if why := c.screen(now, &w.request); why != 0 {
		w.refusal = c.refuse(now, &w.request, why)
		w.settle()
	} else {
		c.push(w)
	}
}

func (c *controller) admitWaiter(now seconds, w *waiter) {
	c.waits.add(now - w.queued.Since)
	c.admit(now, &w.request, &w.permit)
	w.settle()
}

// dropped is told of a waiter that its queue has removed unserved.
func (c *controller) dropped(now seconds, w *waiter, why queue.Cause) {
	if c.queued--; why == queue.Abandoned {
		c.abandoned++
		c.addDemand(w.routing, -1)
		w.release()
	} else {
		w.refusal = c.refuse(now, &w.request, why)
	}
	w.settle()
}

func (c *controller) refuseAll(now seconds, p *pool) {
	for _, w := range p.queue.Extract(everyone) {
		c.dropped(now, w.Request, queue.Overloaded)
	}
}

func everyone(*waiter) bool { return true }

func (w *waiter) settle() {
	w.settled = true
	close(w.done)
}
