package admission

import (
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/flyball/flyball/server/internal/capacity"
	"github.com/flyball/flyball/server/internal/pressure"
	"github.com/flyball/flyball/server/internal/queue"
)

// seconds is a duration, or a moment on a controller's clock. The estimates are ratios and means, so it is a float.
type seconds = float64

const (
	// tickInterval is how often a busy controller does its slow work.
	tickInterval = 0.01
	// assumedLatency stands in until a request has ended. It is long, so that a slow server is not judged too soon.
	assumedLatency = 0.3
)

// controller is what a Limiter and a Bulkhead share: one lock, and the pools behind it. It runs no goroutine. Its slow
// work, the review, is done by whichever call finds it due, and by a timer only while requests wait.
type controller struct {
	epoch              time.Time
	overload           Reason // what it calls a refusal for want of room
	maxLimit, maxQueue int
	maxWait            seconds
	observe            bool
	log                log

	mu      sync.Mutex
	closed  bool
	drained chan struct{} // closed once the controller is closed and empty

	arrived, admitted, completed, abandoned uint64
	queued                                  int
	refused, wouldRefuse                    Refusals
	changes                                 []change // to be logged once the lock is given up

	reviewedAt seconds
	movedAt    seconds // when a slot was last taken or freed
	timer      *time.Timer
	timerSet   bool

	// global is the pool that every request passes. Its limit is the one that the app gave, or less if memory is short.
	global pool
	meter  capacity.Meter
	waits  histogram // of admitted requests

	// A Bulkhead has none of these.
	routes   *routes
	pools    []*pool // of the routes that are held back
	monitor  *pressure.Monitor
	pressure pressure.State
	memory   memoryLimit
	cpu      *cpu    // nil when observing, or if the app gives its own reading
	cpuGiven bool    // by the app, whose word needs no trial
	cpuRoom  float64 // the share of arrivals that the app's reading leaves room for

	highestLevel  float64     // of the routes and bulkheads
	bulkheadHeard atomicLevel // the highest that a Bulkhead has told a request since the last review
	bulkheadLevel float64     // the highest of those, fading
}

// init completes a controller. The first reason is its overload.
func (c *controller) init(logger *slog.Logger, reasons ...Reason) *controller {
	c.epoch, c.drained, c.refused, c.overload = time.Now(), make(chan struct{}), Refusals{}, reasons[0]
	c.log.logger, c.global.queue = logger, queue.New(c.maxWait, c.dropped)
	for _, reason := range reasons {
		c.refused[reason] = 0
	}
	c.review(0)
	return c
}

func (c *controller) now() seconds { return float64(time.Since(c.epoch)) * 1e-9 }

// lock takes the lock and brings the controller up to date.
func (c *controller) lock() (now seconds) {
	now = c.now()
	c.mu.Lock()
	if now-c.reviewedAt >= tickInterval {
		c.review(now)
	}
	return now
}

func (c *controller) unlock() {
	changes := c.changes
	c.changes = nil
	c.mu.Unlock()
	for i := range changes {
		c.logChange(changes[i])
	}
}

// review does what is too slow to do for each request.
func (c *controller) review(now seconds) {
	elapsed := max(now-c.reviewedAt, 1e-9)
	c.reviewedAt = now
	c.waits.review(now)
	c.reviewGlobal(now, elapsed)
	if c.routes == nil {
		return
	}
	for _, p := range slices.Clone(c.pools) {
		c.reviewPool(now, elapsed, p)
	}
	c.reviewLevels(now, elapsed)
}

func (c *controller) reviewGlobal(now, elapsed seconds) {
	p := &c.global
	p.limit, c.cpuRoom, c.pressure.MemoryRoom = c.maxLimit, 1, 1
	if c.monitor != nil {
		c.pressure = c.monitor.State()
		p.limit = min(p.limit, c.memory.review(elapsed, c.pressure.MemoryRoom, p.inFlight, p.queue.Wanted(now)))
	}
	if c.cpu != nil {
		c.reviewCPU(now, elapsed)
	} else if c.cpuGiven {
		c.cpuRoom = c.pressure.CPURoom
	}
	if c.closed {
		p.limit = 0
	}
	p.review(now, elapsed, c.globalService(now))
	if !p.inRounds {
		// A few long polls that end together make the mean latency say that a nearly empty pool is full.
		p.level.Value = min(p.level.Value, float64(2*p.inFlight+leastHeadroom)/float64(max(1, p.limit)))
	}
	p.level.Value = max(p.level.Value, 1-c.pressure.MemoryRoom)
	if c.cpuRoom < 1 || p.queue.Shedding() {
		p.level.Value = max(p.level.Value, sheddingLevel)
	}
	if p.limit == 0 && !c.observe {
		c.refuseAll(now, p)
	}
	c.serve(now, p)
}

func (c *controller) globalService(now seconds) queue.Service {
	p := &c.global
	s := queue.Service{
		Latency: max(c.meter.Mean(), 1e-6), Burstiness: c.meter.Burstiness(), Measured: c.meter.Quickest() > 0,
		Settled: true, Stalled: p.inFlight >= p.limit && now-c.movedAt > c.meter.StallTime(),
	}
	if !s.Measured {
		s.Latency, p.level.Asked = assumedLatency, min(p.level.Asked, 1)
	}
	s.Rate = float64(max(1, p.limit)) / s.Latency
	if p.inRounds {
		size := c.cpu.rounds.Size()
		s.Rate, s.Limit, s.Round, s.Learned, s.Measured = c.cpu.rate(), size, size, true, false
	}
	return s
}

// setTimer keeps reviews coming while requests wait, even if none arrives or ends.
func (c *controller) setTimer() {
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
func (c *controller) close() {
	now := c.lock()
	defer c.unlock()
	if c.closed {
		return
	}
	c.closed, c.global.limit = true, 0
	c.refuseAll(now, &c.global)
	for _, p := range c.pools {
		c.refuseAll(now, p)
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
