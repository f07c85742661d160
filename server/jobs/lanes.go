package jobs

import (
	"container/heap"
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

var errLeaseLost = errors.New("jobs: the lease on this job was lost")

// lane is the line of jobs with one key. It is ready, taken by a worker, or resting until its first job's retry.
// Jobs stay at the broker: a lane holds only their places, and any process can build it again from the stream.
type lane struct {
	id        uint64
	partition *partition
	seqs      []uint64
	rank      uint64 // the lowest goes first
	rest      *time.Timer
	history   history // of its first job, for the worker that has the turn to change
}

// history is what this process has seen of a job, on its monotonic clock. It is not stored.
type history struct {
	unavailable time.Time // when its handler first said so
	seen        bool      // it has had a turn, and so may have progress
	rested      bool      // it has been given the wait before its next attempt
}

// fresh reports whether the job has never been Unavailable.
func (h *history) fresh() bool { return h.unavailable.IsZero() }

// partition is a share of the keys, for as long as this process holds it without a break.
type partition struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	lanes  map[uint64]*lane
	seen   uint64 // the last job of this partition that is or was in a lane
}

// turn is a worker's hold on the first job of a lane. Its ctx ends with the lease.
type turn struct {
	ctx  context.Context
	lane *lane
	seq  uint64
}

// lanes hands out jobs, oldest first, but never two of one key at once, and only while the lease holds.
type lanes struct {
	base     context.Context
	prefetch int
	// Each of these wakes one goroutine: a turn may be free, the feed may go on, the feed must start over.
	turnFree, hungry, rewound signal

	mu       sync.Mutex
	held     [partitions]*partition
	taken    [partitions]int // turns that have not ended, those of an earlier lease included
	turns    int
	until    time.Time
	ready    readyLanes
	pass     int    // how often the feed has had to start over
	frontier uint64 // the last job that the feed has announced
}

type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newLanes(base context.Context, prefetch int) *lanes {
	return &lanes{base: base, prefetch: prefetch, turnFree: make(signal, 1), hungry: make(signal, 1), rewound: make(signal, 1)}
}

// hold sets the partitions that this process may work on, and until when.
func (l *lanes) hold(numbers []int, until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	unbroken := time.Now().Before(l.until)
	l.until = until
	for n := range l.held {
		mine := slices.Contains(numbers, n)
		if !mine || !unbroken {
			l.drop(n)
		}
		// A handler that ignored the end of its lease keeps its partition shut: its key must not run twice at once.
		if mine && l.held[n] == nil && l.taken[n] == 0 {
			p := &partition{lanes: map[uint64]*lane{}}
			p.ctx, p.cancel = context.WithCancelCause(l.base)
			l.held[n] = p
			l.pass++
			l.rewound.raise()
		}
	}
	l.turnFree.raise()
}

// lapse drops every partition if the lease has run out, and reports whether it has.
func (l *lanes) lapse() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Now().Before(l.until) {
		return false
	}
	for n := range l.held {
		l.drop(n)
	}
	return true
}

// release gives up a partition unless one of its jobs is running.
func (l *lanes) release(n int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken[n] > 0 {
		return false
	}
	l.drop(n)
	return true
}

func (l *lanes) drop(n int) {
	p := l.held[n]
	if p == nil {
		return
	}
	l.held[n] = nil
	p.cancel(errLeaseLost)
	for _, lane := range p.lanes {
		if lane.rest != nil {
			lane.rest.Stop()
		}
	}
	l.ready.drop(p)
	l.hungry.raise()
}

// currentPass is what a feed that starts from the oldest job passes to add.
func (l *lanes) currentPass() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pass
}

// add lines up a job, and reports whether enough lanes are ready. A feed must announce jobs in order and skip none.
// Once a new partition is held, feeds of earlier passes are ignored, because they have passed its older jobs by.
func (l *lanes) add(pass int, id, seq uint64) (sated bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.held[id%partitions]; p != nil && pass == l.pass && seq > p.seen {
		p.seen, l.frontier = seq, max(l.frontier, seq)
		if known := p.lanes[id]; known != nil {
			known.seqs = append(known.seqs, seq)
		} else {
			p.lanes[id] = &lane{id: id, partition: p, seqs: []uint64{seq}}
			l.push(p.lanes[id], seq)
		}
	}
	return l.ready.fresh >= l.prefetch
}

// sated counts only fresh lanes, so that the feed reads past failing jobs to those behind them.
func (l *lanes) sated() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ready.fresh >= l.prefetch
}

func (l *lanes) push(lane *lane, rank uint64) {
	lane.rank = rank
	heap.Push(&l.ready, lane)
	l.turnFree.raise()
}

// take starts a turn on the ready lane that choose picks, if fewer than limit are under way. The caller must end it.
func (l *lanes) take(limit int, choose func(*readyLanes) int) (turn, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ready.Len() == 0 || l.turns >= limit || !time.Now().Before(l.until) {
		return turn{}, false
	}
	i := choose(&l.ready)
	if i < 0 {
		return turn{}, false
	}
	lane := heap.Remove(&l.ready, i).(*lane)
	l.turns++
	l.taken[lane.id%partitions]++
	if l.ready.fresh < l.prefetch {
		l.hungry.raise()
	}
	return turn{lane.partition.ctx, lane, lane.seqs[0]}, true
}

// end ends a turn. The lane moves on if its job is finished, and otherwise offers the same job after a rest.
func (l *lanes) end(t turn, finished bool, rest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lane, n := t.lane, t.lane.id%partitions
	l.turns--
	l.taken[n]--
	l.turnFree.raise()
	switch {
	case l.held[n] != lane.partition:
	case !finished:
		lane.rest = time.AfterFunc(rest, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if l.held[n] == lane.partition {
				// Behind the lanes that are ready, or a key that keeps failing would take every probe.
				l.frontier++
				l.push(lane, l.frontier)
			}
		})
	case len(lane.seqs) == 1:
		delete(lane.partition.lanes, lane.id)
	default:
		lane.seqs, lane.history = lane.seqs[1:], history{}
		l.push(lane, lane.seqs[0])
	}
}
