package admission

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"time"
)

const (
	// tickInterval is how often a busy gate does its slow work.
	tickInterval = 0.01
	// assumedLatency stands in until a request has ended. It is long, so that a slow server is not judged too soon.
	assumedLatency = 0.3
	// returnHorizon is how long a refused caller is expected to keep trying.
	returnHorizon = 2.0
	// Waits that clients are told lie between these.
	shortestRetry, longestRetry = 0.05, 30.0
)

// review does what is too slow to do for each request.
func (g *gate) review(now seconds) {
	elapsed := max(now-g.reviewedAt, 1e-9)
	g.reviewedAt = now
	e := &g.estimator
	if !e.fixed {
		if lapsed := g.leases.renew(now, max(20*seconds(g.median), 4*e.stallTime())); lapsed > 0 {
			g.inFlight -= lapsed
			e.lapsed(now, lapsed, g.stalled)
		}
	} else if e.base.seats == 0 && now-e.probe.measuredAt > shortestLease {
		e.closeCohort(now) // A bulkhead's slots never lapse, but one stuck call must not stop the measuring.
	}
	wanted := g.queue.length > 0 || now-g.backlog.shedAt < shortestStall && g.backlog.shedding
	if wanted && g.inFlight >= g.limit && now-g.movedAt > e.stallTime() {
		g.movedAt, g.stalled = now, true
		if g.limit == e.limit {
			e.stalled(now, g.inFlight)
		}
	}
	e.curve.review(elapsed, 4*e.memory(), &e.base)
	g.squeeze.review(elapsed, e.limit, wanted)
	g.setLimit()
	g.brisk.Store(e.base.firm() && e.latency < briskLatency && elapsed < 2*tickInterval)

	pace := g.pace()
	g.backlog.review(now, elapsed, g.queue.length, pace)
	g.fairness.review(elapsed, g.backlog.horizon, pace.rate)
	g.ages.review(now)
	g.turnedAway *= math.Exp(-elapsed / returnHorizon)
	g.expire(now)
	g.serve(now)

	if e.base.mean == 0 {
		g.level.asked = min(g.level.asked, 1)
	}
	stuck := g.queue.length > 0 && now-g.queue.lines[g.queue.lowest()].oldest.since > g.backlog.patience/2
	g.level.review(elapsed, min(e.capacity(), float64(max(1, g.squeeze.limit))), max(e.base.mean, shortestLatency), stuck)
	g.level.value = max(g.level.value, 1-g.squeeze.state.Room)
}

// expire refuses the waiters who have waited as long as their class may.
func (g *gate) expire(now seconds) {
	for c := range g.queue.lines {
		for line := &g.queue.lines[c]; line.length > 0; {
			if g.closed {
				g.dismiss(now, line.oldest, ReasonShutdown)
			} else if g.limit == 0 || now-line.oldest.since > g.backlog.waits[c] {
				g.dismiss(now, line.oldest, g.overload)
			} else {
				break
			}
		}
	}
}

// setTimer keeps reviews coming while requests wait, even if none arrives or ends.
func (g *gate) setTimer() {
	if g.timerSet || g.queue.length == 0 {
		return
	}
	g.timerSet = true
	interval := duration(tickInterval) + time.Microsecond
	if g.timer != nil {
		g.timer.Reset(interval)
		return
	}
	g.timer = time.AfterFunc(interval, func() {
		g.lock()
		defer g.mu.Unlock()
		g.timerSet = false
		g.setTimer()
	})
}

func (g *gate) pace() pace {
	e := &g.estimator
	latency := cmp.Or(e.latency, assumedLatency)
	rate := float64(max(1, g.limit)) / latency
	if e.saturated && e.limit == g.limit && e.recent.latency > 0 {
		// A probe lowers the limit for a moment, not what the server can do.
		rate = max(rate, e.recent.concurrency/e.recent.latency)
	}
	return pace{
		rate:       rate,
		owed:       e.probe.owed(g.reviewedAt),
		limit:      g.limit,
		atCapacity: e.settled() || g.limit == e.most || g.limit < e.limit,
		idle:       2*float64(g.inFlight) < min(e.capacity(), float64(g.limit)),
		baseline:   cmp.Or(e.base.mean, assumedLatency),
		burstiness: 1 + e.base.variation,
	}
}

// drain is the time to finish what is in flight and queued.
func (g *gate) drain() seconds {
	if g.inFlight+g.queue.length == 0 {
		return 0
	}
	return cmp.Or(g.estimator.latency, assumedLatency) + float64(g.queue.length)/g.pace().rate
}

// refuse counts a refusal and picks its wait: the time to drain, and a random place among those already turned away.
func (g *gate) refuse(now seconds, reason Reason) verdict {
	if reason == g.overload {
		g.backlog.shedAt, g.level.value = now, 1
		if g.squeeze.state.ShortOfMemory {
			reason = ReasonMemory
		}
	}
	g.refused[reason]++
	g.turnedAway++
	least := min(max(shortestRetry, g.drain()), longestRetry/2)
	if reason == ReasonMemory || reason == ReasonShutdown {
		// Neither passes sooner than a collection or a restart.
		least = max(least, 1)
	}
	crowd := min(max(least, g.turnedAway/g.pace().rate), longestRetry-least)
	return verdict{reason, least + rand.Float64()*crowd}
}

func (g *gate) stats() Stats {
	g.lock()
	defer g.mu.Unlock()
	return Stats{
		Arrived: g.arrived, Admitted: g.admitted, Completed: g.completed, Abandoned: g.abandoned,
		Refused: maps.Clone(g.refused),
		Limit:   g.limit, InFlight: g.inFlight, Queued: g.queue.length,
		QueueAge: g.ages.percentiles(),
		Drain:    duration(g.drain()),
		Latency:  duration(g.estimator.latency),
		Level:    g.level.value,
		Memory:   g.squeeze.state.Memory,
		CPU:      g.squeeze.state.CPU,
	}
}
