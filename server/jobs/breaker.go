package jobs

import (
	"log/slog"
	"sync"
	"time"
)

const (
	// tripAfter Unavailable errors in a row are taken for an outage.
	tripAfter = 5
	// quickProbes test that guess at once: the gap between probes doubles this often before it is Config.Probe.
	quickProbes = 4
	// rampProbes is how many probe intervals concurrency takes to return, so that a backlog does not hit a
	// dependency that has only just come back.
	rampProbes = 5
)

// breaker tells an outage, which pauses the workers and costs no attempts, from jobs that fail by their own fault.
// A handler's word is not enough for that: Unavailable speaks for the dependency only while nothing gets through.
//
// In a pause one job at a time is let through as a probe: the newest fresh one at once, then others at gaps that double
// up to Config.Probe. Any answer but Unavailable ends the pause.
type breaker struct {
	probe  time.Duration
	logger *slog.Logger

	mu          sync.Mutex
	failures    int       // in a row
	lastSuccess time.Time // when the latest attempt that succeeded began
	outageUntil time.Time // failures before this were those of an outage
	resumed     time.Time // when the last pause ended
	rampFrom    time.Time
	pause       *pause // nil while jobs run freely
}

// pause spaces the probes. Jobs that have not failed are the better test, so they never wait for those that have.
type pause struct {
	since                time.Time
	gap                  time.Duration // after the next fresh probe
	nextFresh, nextRetry time.Time
}

// choose returns the index of the key to run now, or -1. There is at least one.
func (b *breaker) choose(ready *readyHeap) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	p, now := b.pause, time.Now()
	if p == nil {
		return 0
	}
	if now.Before(p.nextFresh) {
		return -1
	}
	// The newest, because bad jobs come in batches.
	if i := ready.newestFresh(); i >= 0 {
		p.nextFresh, p.nextRetry, p.gap = now.Add(p.gap), now.Add(b.probe), min(2*p.gap, b.probe)
		return i
	}
	if now.Before(p.nextRetry) {
		return -1
	}
	p.nextRetry = now.Add(b.probe)
	return 0
}

// skipped notes a claim that got no answer from the handler. If it was a probe, another is due.
func (b *breaker) skipped() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.pause; p != nil {
		p.nextFresh, p.nextRetry = time.Time{}, time.Time{}
	}
}

// record takes a handler's answer to an attempt, and reports whether it is put down to an outage.
func (b *breaker) record(job *history, began time.Time, err error) (outage bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if is[unavailableError](err) {
		return b.fail(job, began, now)
	}
	b.resume(now)
	if err == nil && began.After(b.lastSuccess) {
		b.lastSuccess = began
	}
	// A job that failed before the pause ended has passed unchanged: the fault was not in the jobs.
	if err == nil && !job.fresh() && !job.unavailable.After(b.resumed) {
		b.outageUntil = b.resumed
	}
	return false
}

func (b *breaker) fail(job *history, began, now time.Time) (outage bool) {
	if !job.unavailable.After(b.outageUntil) {
		job.unavailable = now
	}
	if b.lastSuccess.After(job.unavailable) {
		// Another job has got through since this one first failed, so it says nothing about the dependency.
		return b.pause != nil || began.Before(b.resumed)
	}
	if b.failures++; b.failures == tripAfter {
		b.pause = &pause{since: now, gap: b.probe >> quickProbes, nextRetry: now.Add(b.probe)}
		b.logger.Warn("jobs: the dependency seems to be down; workers are paused")
	}
	return true
}

func (b *breaker) resume(now time.Time) {
	b.failures = 0
	if b.pause == nil {
		return
	}
	// A pause that ended at once was a wrong guess, and built no backlog.
	if now.Sub(b.pause.since) > b.probe {
		b.rampFrom = now
	}
	b.pause, b.resumed = nil, now
	b.logger.Info("jobs: the dependency answers; workers resume")
}

func (b *breaker) paused() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pause != nil
}

// room is the share of the workers that may run, which grows back after a pause.
func (b *breaker) room() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return min(float64(time.Since(b.rampFrom))/float64(rampProbes*b.probe), 1)
}
