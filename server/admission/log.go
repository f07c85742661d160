package admission

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flyball/flyball/server/internal/capacity"
)

// logInterval is the least time between two lines about refusals, in seconds.
const logInterval = 10

// log reports each change of a route's state, and refusals in summary: a line for each would be the heaviest load on
// an overloaded server. Lines are written without the controller's lock.
type log struct {
	logger *slog.Logger
	dueAt  atomic.Int64 // whole seconds on the controller's clock

	mu     sync.Mutex
	logged Refusals
}

// change is a route's transition, waiting to be logged.
type change struct {
	to      State
	details []any
}

func (c *controller) note(r *route, to capacity.Change) {
	details := []any{"route", r.name, "state", string(to.To), "reason", string(to.Reason), "inFlight", r.inFlight}
	if c.observe {
		details = append(details, "observing", true)
	} else if to.To != Free {
		details = append(details, "limit", r.pool.model.Limit())
	}
	c.changes = append(c.changes, change{to.To, details})
}

func (c *controller) logChange(change change) {
	write := c.log.logger.Info
	if change.to == Limited {
		write = c.log.logger.Warn
	}
	write("admission: route changed state", change.details...)
}

func (c *controller) logRefusalsIfDue(now seconds) {
	if due := c.log.dueAt.Load(); int64(now) >= due && c.log.dueAt.CompareAndSwap(due, int64(now)+logInterval) {
		c.logRefusals()
	}
}

// logRefusals reports those since the last line, if there are any.
func (c *controller) logRefusals() {
	l := &c.log
	l.mu.Lock()
	defer l.mu.Unlock()
	stats := c.stats()
	var counts []any
	for _, reason := range slices.Sorted(maps.Keys(stats.Refused)) {
		if count := stats.Refused[reason] - l.logged[reason]; count > 0 {
			counts = append(counts, slog.Uint64(string(reason), count))
		}
	}
	l.logged = stats.Refused
	if len(counts) > 0 {
		l.logger.Warn("admission: refusing requests", slog.Group("refused", counts...),
			"limit", stats.Limit, "inFlight", stats.InFlight, "queued", stats.Queued, "latency", stats.Latency)
	}
}
