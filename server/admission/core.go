package admission

import (
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flyball/flyball/server/internal/capacity"
	"github.com/flyball/flyball/server/internal/pressure"
	"github.com/flyball/flyball/server/internal/queue"
)

// seconds is a duration, or a moment on a core's clock. The estimates are ratios and means, so it is a float.
type seconds = float64

const (
	// tickInterval is how often a busy core does its slow work.
	tickInterval = 0.01
	// assumedLatency stands in until a request has ended. It is long, so that a slow server is not judged too soon.
	assumedLatency = 0.3
	// bulkheadFading is how long a Bulkhead's level takes to fall e times, once no request hears it.
	bulkheadFading = 3.0
)

// core is what a Limiter and a Bulkhead share: one lock, and the gates behind it. It runs no goroutine. Its slow work
// is done by whichever call finds it due, and by a timer only while requests wait.
type core struct {
	epoch              time.Time
	overload           Reason // what it calls a refusal for want of room
	maxLimit, maxQueue int
	maxWait            seconds
	observe            bool
	log                log

	mu      sync.Mutex
	closed  bool
	drained chan struct{} // closed once the core is closed and empty

	arrived, admitted, completed, abandoned uint64
	queued                                  int
	refused, wouldRefuse                    Refusals
	changes                                 []change // to be logged once the lock is given up

	reviewedAt seconds
	movedAt    seconds // when a slot was last taken or freed
	timer      *time.Timer
	timerSet   bool

	// front is the gate that every request passes. Its limit is the one that the app gave, less what memory leaves.
	front gate
	meter capacity.Meter
	ages  ages

	// A Bulkhead has none of these.
	routes   *routes
	pools    []*pool
	monitor  *pressure.Monitor
	pressure pressure.State
	squeeze  squeeze
	cpuGiven bool    // by the app, whose word needs no trial
	share    float64 // of arrivals that its reading leaves room for
	cpu      *cpu
	highest  float64 // of the routes' levels
	// bulkheadHeard is the highest level, in hundredths, that a Bulkhead has told a request since the last review.
	// bulkheadLevel is the highest of those, fading.
	bulkheadHeard atomic.Int32
	bulkheadLevel float64
}

// init completes a core. The first reason is its overload.
func (c *core) init(logger *slog.Logger, reasons ...Reason) *core {
	c.epoch, c.drained, c.refused, c.overload = time.Now(), make(chan struct{}), Refusals{}, reasons[0]
	c.log.logger, c.front.queue = logger, queue.New(c.maxWait, c.dropped)
	for _, reason := range reasons {
		c.refused[reason] = 0
	}
	c.review(0)
	return c
}

func (c *core) now() seconds { return float64(time.Since(c.epoch)) * 1e-9 }

// lock takes the lock and brings the core up to date.
func (c *core) lock() (now seconds) {
	now = c.now()
	c.mu.Lock()
	if now-c.reviewedAt >= tickInterval {
		c.review(now)
	}
	return now
}

func (c *core) unlock() {
	if c.changes == nil {
		c.mu.Unlock()
		return
	}
	changes := c.changes
	c.changes = nil
	c.mu.Unlock()
	c.log.changed(changes)
}

// review does what is too slow to do for each request.
func (c *core) review(now seconds) {
	elapsed := max(now-c.reviewedAt, 1e-9)
	c.reviewedAt = now
	c.ages.review(now)
	c.reviewFront(now, elapsed)
	if c.routes == nil {
		return
	}
	for _, p := range slices.Clone(c.pools) {
		c.reviewPool(now, elapsed, p)
	}
	c.bulkheadLevel = max(c.bulkheadLevel, float64(c.bulkheadHeard.Swap(0))/100) * math.Exp(-elapsed/bulkheadFading)
	c.highest = c.bulkheadLevel
	for _, r := range c.routes.lanes {
		c.highest = max(c.highest, r.levelAt(now))
	}
}

func (c *core) reviewFront(now, elapsed seconds) {
	g := &c.front
	g.limit, c.share, c.pressure.MemoryRoom = c.maxLimit, 1, 1
	if c.monitor != nil {
		c.pressure = c.monitor.State()
		g.limit = min(g.limit, c.squeeze.review(elapsed, c.pressure.MemoryRoom, g.inFlight, g.queue.Wanted(now)))
	}
	if c.cpu != nil {
		c.reviewCPU(now, elapsed)
	} else if c.cpuGiven {
		c.share = c.pressure.CPURoom
	}
	if c.closed {
		g.limit = 0
	}
	g.review(now, elapsed, c.frontPace(now))
	if !g.paced {
		// A few long polls that end together make the mean latency say that a nearly empty gate is full.
		g.level.Value = min(g.level.Value, float64(2*g.inFlight+leastHeadroom)/float64(max(1, g.limit)))
	}
	if g.level.Value = max(g.level.Value, 1-c.pressure.MemoryRoom); c.share < 1 || g.queue.Shedding() {
		g.level.Value = max(g.level.Value, sheddingLevel)
	}
	if g.limit == 0 && !c.observe {
		c.refuseAll(now, g)
	}
	c.serve(now, g)
}

func (c *core) frontPace(now seconds) queue.Pace {
	g := &c.front
	pace := queue.Pace{
		Latency: max(c.meter.Mean(), 1e-6), Burstiness: c.meter.Burstiness(), Measured: c.meter.Quickest() > 0,
		Settled: true, Stalled: g.inFlight >= g.limit && now-c.movedAt > c.meter.StallTime(),
	}
	if !pace.Measured {
		pace.Latency, g.level.Asked = assumedLatency, min(g.level.Asked, 1)
	}
	if pace.Rate = float64(max(1, g.limit)) / pace.Latency; g.paced {
		size := c.cpu.rounds.Size()
		pace.Rate, pace.Limit, pace.Round, pace.Learned, pace.Measured = c.cpu.rate(), size, size, true, false
	}
	return pace
}

// setTimer keeps reviews coming while requests wait, even if none arrives or ends.
func (c *core) setTimer() {
	if c.timerSet || c.queued == 0 {
		return
	}
	c.timerSet = true
	interval := duration(tickInterval) + time.Microsecond
	if c.timer != nil {
		c.timer.Reset(interval)
		return
	}
	c.timer = time.AfterFunc(interval, func() {
		c.lock()
		defer c.unlock()
		c.timerSet = false
		c.setTimer()
	})
}

// close refuses new and waiting work.
func (c *core) close() {
	now := c.lock()
	defer c.unlock()
	if c.closed {
		return
	}
	c.closed, c.front.limit = true, 0
	c.refuseAll(now, &c.front)
	for _, p := range c.pools {
		c.refuseAll(now, &p.gate)
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	if c.completed == c.admitted {
		close(c.drained)
	}
}

func duration(s seconds) time.Duration { return time.Duration(s * float64(time.Second)) }

var never = math.Inf(1)
