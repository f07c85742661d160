package admission

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// logInterval is the least time between two lines about refusals, in seconds.
const logInterval = 10

// refusalLog reports refusals in summary. A line for each would be the heaviest load on an overloaded server.
type refusalLog struct {
	logger *slog.Logger
	dueAt  atomic.Int64 // whole seconds on the gate's clock

	mu     sync.Mutex
	logged Refusals
}

// note is called after a refusal, without the gate's lock, and writes a line if one is due.
func (l *refusalLog) note(g *gate, now seconds) {
	if due := l.dueAt.Load(); int64(now) >= due && l.dueAt.CompareAndSwap(due, int64(now)+logInterval) {
		l.flush(g)
	}
}

// flush reports the refusals since the last line, if there are any.
func (l *refusalLog) flush(g *gate) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stats := g.stats()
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
