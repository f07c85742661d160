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
	refusal verdict
}

// wait queues a request, gives up the lock, and blocks until it is admitted, refused, out of time or cancelled.
func (c *core) wait(ctx context.Context, now seconds, r request, permit *Permit) (float64, verdict, error) {
	w := &waiter{request: r, done: make(chan struct{})}
	w.queued = queue.Waiter[*waiter]{Request: w, Since: now, Deadline: r.deadline, Left: ctx.Done()}
	c.push(w)
	c.unlock()

	var late <-chan time.Time
	if spare := r.deadline - now; spare < longestBudget.Seconds() {
		timer := time.NewTimer(duration(spare))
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
		w.gate.queue.Dismiss(now, &w.queued, why)
	}
	level := c.levelOf(now, w.place)
	if w.permit.core != nil {
		*permit = w.permit
		permit.admittedAt = now // The wait to be woken is no work of its own.
		c.unlock()
		return level, verdict{}, nil
	}
	c.unlock()
	if w.refusal.reason == "" {
		return level, verdict{}, ctx.Err()
	}
	c.log.note(c, now)
	return level, w.refusal, nil
}

func (c *core) push(w *waiter) {
	w.queued.Class = w.class
	w.gate.queue.Push(&w.queued)
	c.queued++
	c.setTimer()
}

// serve fills a gate's free slots from its queue.
func (c *core) serve(now seconds, g *gate) {
	for g.hasRoom() {
		next := g.queue.Pop(now)
		if next == nil {
			return
		}
		c.queued--
		if w := next.Request; g == &c.front {
			c.finish(now, w)
		} else {
			w.gate = &c.front
			c.moveOn(now, w)
		}
	}
}

// moveOn takes a waiter that is in no queue to its gate, and as far beyond as it can go.
func (c *core) moveOn(now seconds, w *waiter) {
	if c.pass(&w.request) {
		c.finish(now, w)
	} else if w.refusal = c.screen(now, &w.request); w.refusal.reason != "" {
		w.settle()
	} else {
		c.push(w)
	}
}

func (c *core) finish(now seconds, w *waiter) {
	c.ages.add(now - w.queued.Since)
	c.admit(now, &w.request, &w.permit)
	w.settle()
}

// dropped is told of a waiter that its queue has removed unserved.
func (c *core) dropped(now seconds, w *waiter, why queue.Outcome) {
	if c.queued--; why == queue.Abandoned {
		c.abandoned++
		if c.front.level.Asked--; w.lane != nil {
			w.ask(-1)
		}
		c.turnBack(&w.request)
	} else {
		w.refusal = c.refuse(now, &w.request, why)
	}
	w.settle()
}

func (c *core) refuseAll(now seconds, g *gate) {
	for _, w := range g.queue.Extract(func(*waiter) bool { return true }) {
		c.dropped(now, w.Request, queue.Overloaded)
	}
}

func (w *waiter) settle() {
	w.settled = true
	close(w.done)
}
