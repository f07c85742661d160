package admission

import (
	"context"
	"time"
)

// screen refuses a request that found no slot, unless it is worth queueing.
func (g *gate) screen(now seconds, c class, budget seconds) verdict {
	ahead := g.queue.ahead(c)
	switch {
	case g.closed:
		return g.refuse(now, ReasonShutdown)
	case g.limit == 0:
		return g.refuse(now, g.overload)
	case budget <= seconds(g.quickest):
		// With no samples to correct it, an old figure could refuse short budgets for ever.
		g.quickest *= 0.99
		return g.refuse(now, ReasonBudget)
	case ahead >= g.backlog.places[c], g.stalled && g.backlog.shedding && c < classOf(High, beyondShare):
		return g.refuse(now, g.overload)
	case g.estimator.latency > 0 && !g.backlog.newestFirst(c, ahead) && !g.backlog.impatient &&
		budget < seconds(g.quickest)+float64(ahead)/g.pace().rate:
		return g.refuse(now, ReasonBudget)
	case g.queue.length < g.maxQueue:
		return verdict{}
	}
	g.backlog.shedding = true
	if lowest := g.queue.lowest(); lowest < c {
		g.dismiss(now, g.queue.lines[lowest].oldest, g.overload)
		return verdict{}
	}
	return g.refuse(now, g.overload)
}

// wait blocks until w is admitted, refused, out of time or cancelled.
func (g *gate) wait(ctx context.Context, w *waiter, permit *Permit) (float64, verdict, error) {
	var late <-chan time.Time
	if budget := w.deadline - w.since; budget < mostPatience {
		timer := time.NewTimer(duration(budget))
		defer timer.Stop()
		late = timer.C
	}
	select {
	case <-w.done:
	case <-w.left:
	case <-late:
	}
	err := ctx.Err()
	now := g.lock()
	if w.queued && err != nil {
		g.abandon(now, w)
	} else if w.queued {
		g.dismiss(now, w, ReasonBudget)
	}
	level := g.level.value
	if w.slot.concurrency > 0 {
		permit.gate, permit.slot = g, w.slot
		g.unlockAndYield()
		return level, verdict{}, nil
	}
	g.mu.Unlock()
	if w.refusal.reason == "" {
		return level, verdict{}, ctx.Err()
	}
	g.log.note(g, now)
	return level, w.refusal, nil
}

// serve fills the free slots from the queue, dropping those who have left or would be too late.
func (g *gate) serve(now seconds) {
	for g.queue.length > 0 && g.inFlight < g.limit {
		c := g.queue.highest()
		line := &g.queue.lines[c]
		w := line.oldest
		if g.backlog.newestFirst(c, g.queue.ahead(c)) {
			w = line.newest
		}
		select {
		case <-w.left:
			g.abandon(now, w)
			continue
		default:
		}
		switch {
		case now > w.deadline:
			g.dismiss(now, w, ReasonBudget)
		case now-w.since > g.backlog.waits[c]:
			g.dismiss(now, w, g.overload)
		default:
			g.queue.remove(w)
			g.ages.add(now - w.since)
			g.admitted++
			w.slot = g.take(now)
			close(w.done)
		}
	}
}

// abandon drops a waiter whose caller has left.
func (g *gate) abandon(now seconds, w *waiter) {
	if oldest := g.queue.lines[w.class].oldest; now-w.since < 0.8*(now-oldest.since) {
		g.backlog.superseded++
	} else {
		g.backlog.timed++
		g.outlasted(now, w)
	}
	g.queue.remove(w)
	g.abandoned++
	g.level.asked--
	close(w.done)
}

// dismiss refuses a waiter.
func (g *gate) dismiss(now seconds, w *waiter, reason Reason) {
	if reason == g.overload {
		g.backlog.shedding = true
	} else if reason == ReasonBudget && w == g.queue.lines[w.class].oldest {
		g.backlog.timed++
		g.outlasted(now, w)
	}
	g.queue.remove(w)
	w.refusal = g.refuse(now, reason)
	close(w.done)
}

// outlasted begins shedding if a deep queue has outlasted its callers' own patience.
func (g *gate) outlasted(now seconds, w *waiter) {
	if g.backlog.newestFirst(w.class, g.queue.ahead(w.class)) && now-w.since > shortestHorizon &&
		g.backlog.timed > 4+4*g.backlog.superseded {
		g.backlog.shedding, g.backlog.shedAt = true, now
	}
}
