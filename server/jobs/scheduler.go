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

// keyQueue is the jobs of one key, in order. It is ready, claimed by a worker, or delayed until its first job's retry.
// Jobs stay at the broker: this holds only their sequence numbers, and any process can build it again from the stream.
type keyQueue struct {
	hash      uint64
	partition *partition
	seqs      []uint64
	rank      uint64 // the lowest goes first
	delay     *time.Timer
	history   history // of its first job; only the worker that has claimed it may change this
}

// history is what this process has seen of a job, on its monotonic clock. It is not stored.
type history struct {
	seen        bool      // it has been claimed before, and so may have progress
	delayed     bool      // it has been given the wait before its next attempt
	unavailable time.Time // when its handler first said so
}

// fresh reports whether the job has never been Unavailable.
func (h *history) fresh() bool { return h.unavailable.IsZero() }

// partition is a share of the keys, for as long as this process holds it without a break.
type partition struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	keys    map[uint64]*keyQueue
	lastSeq uint64 // of the last job added
}

// claim is a worker's hold on the first job of a key. Its ctx ends with the lease.
type claim struct {
	ctx context.Context
	key *keyQueue
	seq uint64
}

// scheduler hands out jobs, oldest first, but never two of one key at once, and only while the lease holds.
type scheduler struct {
	base     context.Context
	prefetch int

	mayClaim    signal // wakes dispatch
	resumeFeed  signal // the feed may go on
	restartFeed signal // the feed must start over

	mu         sync.Mutex
	held       [partitions]*partition
	claimsIn   [partitions]int // claims that have not ended, those of an earlier lease included
	claims     int
	until      time.Time
	ready      readyHeap
	generation int    // how often the feed has had to start over
	lastRank   uint64 // the highest given so far
}

func newScheduler(base context.Context, prefetch int) *scheduler {
	return &scheduler{base: base, prefetch: prefetch, mayClaim: newSignal(), resumeFeed: newSignal(), restartFeed: newSignal()}
}

// hold sets the partitions that this process may work on, and until when.
func (s *scheduler) hold(numbers []int, until time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unbroken := time.Now().Before(s.until)
	s.until = until
	for n := range s.held {
		mine := slices.Contains(numbers, n)
		if !mine || !unbroken {
			s.drop(n)
		}
		// A handler that ignored the end of its lease keeps its partition shut: its key must not run twice at once.
		if mine && s.held[n] == nil && s.claimsIn[n] == 0 {
			p := &partition{keys: map[uint64]*keyQueue{}}
			p.ctx, p.cancel = context.WithCancelCause(s.base)
			s.held[n] = p
			s.generation++
			s.restartFeed.raise()
		}
	}
	s.mayClaim.raise()
}

// expire drops every partition if the lease has run out, and reports whether it has.
func (s *scheduler) expire() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.until) {
		return false
	}
	for n := range s.held {
		s.drop(n)
	}
	return true
}

// release gives up a partition unless one of its jobs is running.
func (s *scheduler) release(n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.claimsIn[n] > 0 {
		return false
	}
	s.drop(n)
	return true
}

func (s *scheduler) drop(n int) {
	p := s.held[n]
	if p == nil {
		return
	}
	s.held[n] = nil
	p.cancel(errLeaseLost)
	for _, key := range p.keys {
		if key.delay != nil {
			key.delay.Stop()
		}
	}
	s.ready.drop(p)
	s.resumeFeed.raise()
}

// currentGeneration is what a feed that starts from the oldest job passes to add.
func (s *scheduler) currentGeneration() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.generation
}

// add lines up a job. A feed must add jobs in order and skip none. Once a new partition is held, feeds of earlier
// generations are ignored, because they have passed its older jobs by.
func (s *scheduler) add(generation int, hash, seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.held[hash%partitions]
	if p == nil || generation != s.generation || seq <= p.lastSeq {
		return
	}
	p.lastSeq, s.lastRank = seq, max(s.lastRank, seq)
	if key := p.keys[hash]; key != nil {
		key.seqs = append(key.seqs, seq)
		return
	}
	p.keys[hash] = &keyQueue{hash: hash, partition: p, seqs: []uint64{seq}}
	s.push(p.keys[hash], seq)
}

// full reports whether enough keys are ready. Only fresh ones count, so that the feed reads past failing jobs.
func (s *scheduler) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ready.fresh >= s.prefetch
}

func (s *scheduler) push(key *keyQueue, rank uint64) {
	key.rank = rank
	heap.Push(&s.ready, key)
	s.mayClaim.raise()
}

// claim takes the ready key that choose picks, if there are fewer than limit claims. The caller must end it.
func (s *scheduler) claim(limit int, choose func(*readyHeap) int) (claim, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ready.Len() == 0 || s.claims >= limit || !time.Now().Before(s.until) {
		return claim{}, false
	}
	i := choose(&s.ready)
	if i < 0 {
		return claim{}, false
	}
	key := heap.Remove(&s.ready, i).(*keyQueue)
	s.claims++
	s.claimsIn[key.hash%partitions]++
	if s.ready.fresh < s.prefetch {
		s.resumeFeed.raise()
	}
	return claim{key.partition.ctx, key, key.seqs[0]}, true
}

// end ends a claim. The key moves on if its job is finished, and otherwise offers the same job after delay.
func (s *scheduler) end(c claim, finished bool, delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, n := c.key, c.key.hash%partitions
	s.claims--
	s.claimsIn[n]--
	s.mayClaim.raise()
	switch {
	case s.held[n] != key.partition:
	case !finished:
		key.delay = time.AfterFunc(delay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.held[n] == key.partition {
				// Behind the keys that are ready, or one that keeps failing would take every probe.
				s.lastRank++
				s.push(key, s.lastRank)
			}
		})
	case len(key.seqs) == 1:
		delete(key.partition.keys, key.hash)
	default:
		key.seqs, key.history = key.seqs[1:], history{}
		s.push(key, key.seqs[0])
	}
}
