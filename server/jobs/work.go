package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/flyball/flyball/server/internal/pressure"
)

// Job is one attempt at a job.
type Job struct {
	// ID is the same in every attempt and after a redrive, and belongs to no other job.
	ID      string
	Key     string
	Payload []byte
	// Sequence is the job's place in the queue: the same in every attempt, and higher for each later job of its Key,
	// a redrive included. Store it with the key's data and apply only a higher one, and a process that wakes after its
	// lease has passed to another cannot undo newer jobs. Each queue counts from 1, so reset the stored numbers if
	// you replace the queue with a new one.
	Sequence uint64
	// Attempt counts from 1.
	Attempt int
	// Accepted is when the broker stored the job, or its redrive.
	Accepted time.Time
}

// Handler does a job. Its result, as JSON of up to 64 KiB, and the text of its error are shown in the job's Status.
// An error or a panic is retried, unless it is Permanent; see also Unavailable.
//
// A job runs again if its process dies, or loses its lease, before the outcome is stored. So record Job.ID in the
// transaction that applies it, and return when ctx ends: by then another process may be about to take the job.
type Handler func(ctx context.Context, job Job) (result any, err error)

var errShutdown = errors.New("jobs: the worker is shutting down")

// worker is one call of Work.
type worker struct {
	*Queue
	id        string
	handler   Handler
	scheduler *scheduler
	breaker   *breaker
	sweeper   *sweeper
	pressure  *pressure.Monitor

	lastRoster []byte // as keepLease last wrote it
}

// Work runs jobs until ctx ends, sharing them with every other process that works on the queue, and rides out a broker
// that is away. Then it gives running jobs Config.Grace to finish, cancels them, and returns nil once they have
// returned. It is an error to call it on a Queue where it is running.
//
// Other processes take over within a second of ctx's end, except for the keys that share a partition (1 in 256) with a
// job that is still running.
func (q *Queue) Work(ctx context.Context, handler Handler) error {
	running, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(nil)
	w := &worker{
		Queue: q, id: rand.Text()[:12], handler: handler,
		scheduler: newScheduler(running, q.config.Prefetch),
		breaker:   &breaker{probe: q.config.Probe, logger: q.config.Logger},
		sweeper:   newSweeper(q),
		pressure:  pressure.New(pressure.Readings{Memory: q.config.Memory, CPU: q.config.CPU}),
	}
	if !q.worker.CompareAndSwap(nil, w) {
		return errors.New("jobs: Work is already running on this Queue; raise Config.Workers instead")
	}
	defer q.worker.Store(nil)
	defer spawn(context.WithoutCancel(ctx), func(leased context.Context) { w.keepLease(leased, ctx) })()
	defer spawn(context.WithoutCancel(ctx), func(ctx context.Context) { w.sweeper.run(ctx, running) })()
	defer spawn(ctx, w.feed)()

	var claims sync.WaitGroup
	w.dispatch(ctx, &claims)
	grace := time.AfterFunc(q.config.Grace, func() { interrupt(errShutdown) })
	defer grace.Stop()
	claims.Wait()
	interrupt(errShutdown) // Ends the sweeper's retries.
	return nil
}

func (w *worker) dispatch(ctx context.Context, claims *sync.WaitGroup) {
	// Nothing signals that pressure has eased or that a probe is due.
	tick := time.NewTicker(min(pressure.Interval, w.config.Probe))
	defer tick.Stop()
	for ctx.Err() == nil {
		if c, ok := w.scheduler.claim(w.limit(), w.breaker.choose); ok {
			claims.Go(func() { w.process(c) })
			continue
		}
		select {
		case <-ctx.Done():
		case <-w.scheduler.mayClaim:
		case <-tick.C:
		}
	}
}

// limit is how many jobs may run. It is never 0: working off the queue may be what relieves the pressure.
func (w *worker) limit() int {
	share := min(w.pressure.State().Room, w.breaker.room())
	return max(int(math.Ceil(share*float64(w.config.Workers))), 1)
}

// process moves a claimed job on, and ends the claim.
func (w *worker) process(c claim) {
	w.meter.occupy(time.Now(), 1)
	a := attempt{worker: w, history: &c.key.history}
	finished, delay, err := a.run(c.ctx, c.seq)
	if err != nil {
		finished, delay = false, conflictPause
		if !errors.Is(err, errConflict) && c.ctx.Err() == nil {
			delay = retryPause
			w.warn("a job is held up", err)
		}
	}
	if !a.answered {
		w.breaker.skipped()
	}
	w.meter.occupy(time.Now(), -1)
	w.scheduler.end(c, finished, delay)
}
