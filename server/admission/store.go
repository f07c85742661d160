package admission

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// QuotaStore keeps clients' token buckets for many processes. Package server/quota/redis has one.
type QuotaStore interface {
	// Take takes a token from a client's bucket if there is one, in one atomic step, and returns how many are left,
	// with the fraction. A bucket starts with limit tokens, holds no more, and steadily gains as many in each window.
	// Each limit and window has buckets of its own. ctx ends when the answer is no longer wanted.
	Take(ctx context.Context, client string, limit int, window time.Duration) (granted bool, tokens float64, err error)
}

const (
	// A store is given up once it has answered nobody for storeSilence, or has kept one call for storePatience. The
	// second is longer so that a burst, which queues for a healthy store, cannot switch off the quota that it is to meet.
	storeSilence, storePatience = 250 * time.Millisecond, time.Second
	// storeRetryInterval is how often a store that was given up is tried. No request waits for that.
	storeRetryInterval = time.Second
)

var (
	errStoreSilent = fmt.Errorf("no answer for %v", storeSilence)
	errStoreSlow   = fmt.Errorf("a call took over %v", storePatience)
)

// sharedQuota calls a QuotaStore while it is up, and bounds the wait for it whatever the store does.
type sharedQuota struct {
	quota  Quota
	logger *slog.Logger

	up        atomic.Pointer[uptime] // nil while the store is down
	closed    atomic.Bool            // which stops the retries
	fallbacks atomic.Uint64
}

// uptime is one stretch in which the store is trusted. Its context ends with it, which frees all who wait.
type uptime struct {
	context.Context
	end context.CancelFunc

	mu      sync.Mutex
	pending int
	silence *time.Timer // runs while any call is pending, from the last answer
}

type storeReply struct {
	granted bool
	tokens  float64
}

func (s *sharedQuota) trust() {
	up := new(uptime)
	up.Context, up.end = context.WithCancel(context.Background())
	up.silence = time.AfterFunc(storeSilence, func() { s.giveUp(up, errStoreSilent) })
	up.silence.Stop()
	s.up.Store(up)
}

// take reports false if the store has not answered.
func (s *sharedQuota) take(ctx context.Context, client string) (storeReply, bool) {
	if up := s.up.Load(); up != nil {
		// The call outlives a caller who leaves, or short deadlines would hide a store that hangs.
		replied := make(chan storeReply, 1)
		go s.call(up, client, replied)
		select {
		case reply := <-replied:
			return reply, true
		case <-ctx.Done():
			return storeReply{}, false
		case <-up.Done():
		}
	}
	s.fallbacks.Add(1)
	return storeReply{}, false
}

func (s *sharedQuota) call(up *uptime, client string, replied chan<- storeReply) {
	up.addPending(1)
	defer up.addPending(-1)
	defer time.AfterFunc(storePatience, func() { s.giveUp(up, errStoreSlow) }).Stop()
	if granted, tokens, err := s.quota.Store.Take(up.Context, client, s.quota.Limit, s.quota.Window); err != nil {
		s.giveUp(up, err)
	} else {
		replied <- storeReply{granted, tokens}
	}
}

func (up *uptime) addPending(change int) {
	up.mu.Lock()
	defer up.mu.Unlock()
	switch up.pending += change; {
	case up.pending == 0:
		up.silence.Stop()
	case up.pending == 1, change < 0:
		up.silence.Reset(storeSilence)
	}
}

// giveUp ends an uptime, once.
func (s *sharedQuota) giveUp(up *uptime, cause error) {
	if !s.closed.Load() && s.up.CompareAndSwap(up, nil) {
		time.AfterFunc(storeRetryInterval, s.retry)
		s.logger.Warn("admission: the quota's store is slow or down, so this process keeps the quota by itself", "error", cause)
	}
	up.end()
}

// retry takes from a bucket that is no client's. A ping would not do: a store that is full or read-only answers those.
func (s *sharedQuota) retry() {
	if s.closed.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), storePatience) // A new connection needs the longer time.
	defer cancel()
	began := time.Now()
	_, _, err := s.quota.Store.Take(ctx, "probe", 1, time.Microsecond)
	if err != nil || time.Since(began) >= storeSilence {
		time.AfterFunc(storeRetryInterval, s.retry)
		return
	}
	s.trust()
	s.logger.Info("admission: the quota's store is back")
}
