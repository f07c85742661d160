package admission

import (
	"math"
	"math/rand/v2"

	"github.com/flyball/flyball/server/internal/capacity"
	"github.com/flyball/flyball/server/internal/queue"
)

const (
	// returnHorizon is how long a refused caller is expected to keep trying.
	returnHorizon = 2.0
	// Waits that clients are told lie between these.
	shortestRetry, longestRetry = 0.05, 30.0
	// sheddingLevel is the least level of a gate that is refusing, however few requests its clients now send.
	sheddingLevel = 0.9
)

// gate is a limit, and the requests that wait for it.
type gate struct {
	limit, inFlight int
	paced           bool // it admits in rounds, for the sake of the CPUs
	credit          int  // what is left of this round
	queue           queue.Queue[*waiter]
	pace            queue.Pace
	level           capacity.Level
	turnedAway      float64 // refusals in the last few seconds: callers who will be back
}

// open reports whether a newcomer may pass at once.
func (g *gate) open() bool { return g.hasRoom() && g.queue.Len() == 0 }

func (g *gate) hasRoom() bool { return g.inFlight < g.limit && (!g.paced || g.credit > 0) }

func (g *gate) review(now, elapsed seconds, pace queue.Pace) {
	if !g.paced {
		pace.Limit, pace.Idle = g.limit, 2*g.inFlight < g.limit
	}
	g.pace = pace
	g.queue.Review(now, elapsed, pace)
	g.turnedAway *= math.Exp(-elapsed / returnHorizon)
	if g.level.Review(elapsed, 1/pace.Rate, pace.Latency, g.queue.Stuck(now)); g.queue.Shedding() {
		g.level.Value = max(g.level.Value, sheddingLevel)
	}
}

// drain is the time to finish what is in flight and queued.
func (g *gate) drain() seconds {
	if g.inFlight+g.queue.Len() == 0 {
		return 0
	}
	return g.pace.Latency + float64(g.queue.Len())/g.pace.Rate
}

// retryAfter picks a refused caller's wait: the time to drain, and a random place among those already turned away.
func (g *gate) retryAfter(least seconds) seconds {
	g.turnedAway++
	least = min(max(least, g.drain()), longestRetry/2)
	crowd := min(max(least, g.turnedAway/g.pace.Rate), longestRetry-least)
	return least + rand.Float64()*crowd
}
