package admission

import (
	"context"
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
// an overloaded server. It is called without the core's lock.
type log struct {
	logger *slog.Logger
	dueAt  atomic.Int64 // whole seconds on the core's clock

	mu     sync.Mutex
	logged Refusals
}

// change is a route's transition, waiting to be logged.
type change struct {
	capacity.Change
	route           string
	limit, inFlight int
	observed        bool
}

func (c *core) note(r *route, to capacity.Change) {
	noted := change{Change: to, route: r.name, inFlight: r.holding, observed: c.observe}
	if r.pool != nil {
		noted.limit = r.pool.model.Limit()
	}
	c.changes = append(c.changes, noted)
}

func (l *log) changed(changes []change) {
	for _, c := range changes {
		level, details := slog.LevelInfo, []any{"route", c.route, "state", string(c.To), "reason", string(c.Reason), "inFlight", c.inFlight}
		if c.To == Limited {
			level = slog.LevelWarn
		}
		if c.observed {
			details = append(details, "observing", true)
		} else if c.To != Free {
			details = append(details, "limit", c.limit)
		}
		l.logger.Log(context.Background(), level, "admission: route changed state", details...)
	}
}

// note is called after a refusal, and writes a line if one is due.
func (l *log) note(c *core, now seconds) {
	if due := l.dueAt.Load(); int64(now) >= due && l.dueAt.CompareAndSwap(due, int64(now)+logInterval) {
		l.flush(c)
	}
}

// flush reports the refusals since the last line, if there are any.
func (l *log) flush(c *core) {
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
