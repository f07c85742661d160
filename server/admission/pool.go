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
	// sheddingLevel is the least level of a pool that is refusing, however few requests its clients now send.
	sheddingLevel = 0.9
)

// pool is a number of slots, and the queue of requests that wait for one.
//
// Routes that are held back for the same resource share a pool, so that priorities and fairness apply across them.
// Separate limits on one resource would drift against each other, and a free route would outrank a limited one.
type pool struct {
	limit, inFlight int
	queue           queue.Queue[*waiter]
	service         queue.Service
	level           capacity.Level
	turnedAway      float64 // refusals in the last few seconds: callers who will be back

	// Only a pool of routes has these.
	model   *capacity.Pool
	members []*route

	// Only the global pool admits in rounds, for the sake of the CPUs.
	inRounds  bool
	roundLeft int
}

// open reports whether a newcomer may pass at once.
func (p *pool) open() bool { return p.hasRoom() && p.queue.Len() == 0 }

func (p *pool) hasRoom() bool { return p.inFlight < p.limit && (!p.inRounds || p.roundLeft > 0) }

func (p *pool) review(now, elapsed seconds, service queue.Service) {
	if !p.inRounds {
		service.Limit, service.Idle = p.limit, 2*p.inFlight < p.limit
	}
	p.service = service
	p.queue.Review(now, elapsed, service)
	p.turnedAway *= math.Exp(-elapsed / returnHorizon)
	p.level.Review(elapsed, 1/service.Rate, service.Latency, p.queue.Stuck(now))
	if p.queue.Shedding() {
		p.level.Value = max(p.level.Value, sheddingLevel)
	}
}

// reviewByModel is review for a pool of routes.
func (p *pool) reviewByModel(now, elapsed seconds) {
	m := p.model
	p.limit = m.Limit()
	p.review(now, elapsed, queue.Service{
		Rate: m.Rate(), Latency: m.Latency(), Burstiness: m.Burstiness(),
		Measured: m.State() == Limited, Learned: true, Trial: m.State() == Trial, Settled: m.Settled(),
	})
}

// drain is the time to finish what is in flight and queued.
func (p *pool) drain() seconds {
	if p.inFlight+p.queue.Len() == 0 {
		return 0
	}
	return p.service.Latency + float64(p.queue.Len())/p.service.Rate
}

// retryAfter picks a refused caller's wait: the time to drain, and a random place among those already turned away.
func (p *pool) retryAfter(least seconds) seconds {
	p.turnedAway++
	least = min(max(least, p.drain()), longestRetry/2)
	spread := min(max(least, p.turnedAway/p.service.Rate), longestRetry-least)
	return least + rand.Float64()*spread
}
