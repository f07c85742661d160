package jobs

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// sweepInterval is long enough to gather a few hundred jobs, and too short to show in Stats as a backlog.
	sweepInterval = 100 * time.Millisecond
	// sweepShare of MaxJobs or MaxBytes is swept without waiting, so that done jobs do not fill a small queue.
	sweepShare = 0.01
	// maxUnswept done jobs hold the workers up.
	maxUnswept = 4096

	// A purge has the broker rewrite the stream's whole index, with the stream locked. So it must remove this many
	// jobs, and this share of the stream, to cost less than the synced write that each deletion takes.
	minPurge      = 16
	minPurgeShare = 0.01
)

// sweeper removes done jobs from waiting, in batches. No job waits for that: the stored outcome is what keeps a job
// from running again, and those that a crash leaves behind are swept by whoever finds them.
type sweeper struct {
	*Queue
	done chan doneJob
	due  signal
}

type doneJob struct {
	id  string
	seq uint64
}

func newSweeper(q *Queue) *sweeper {
	return &sweeper{Queue: q, done: make(chan doneJob, maxUnswept), due: newSignal()}
}

// add takes a job whose outcome is stored.
func (s *sweeper) add(e *entry) {
	s.done <- doneJob{e.id, e.seq}
	share := max(1/float64(s.config.MaxJobs), float64(len(e.payload))/float64(s.config.MaxBytes))
	if float64(len(s.done))*share >= sweepShare {
		s.due.raise()
	}
}

// run sweeps until ctx ends, and then once more. It retries failures until retrying ends.
func (s *sweeper) run(ctx, retrying context.Context) {
	tick := time.NewTicker(sweepInterval)
	defer tick.Stop()
	var removed []uint64 // by the sweep before
	for last := false; !last; {
		select {
		case <-tick.C:
		case <-s.due:
		case <-ctx.Done():
			last = true
		}
		var batch []doneJob
		var seqs []uint64
		for range len(s.done) {
			job := <-s.done
			batch, seqs = append(batch, job), append(seqs, job.seq)
		}
		if err := s.remove(context.WithoutCancel(ctx), seqs, removed); err != nil {
			s.warn("removing done jobs failed", err)
			s.retry(retrying, batch)
			seqs = nil
		}
		removed = seqs
	}
}

// remove takes the jobs at seqs out of waiting: those at its head by one purge, and the others one by one.
func (s *sweeper) remove(ctx context.Context, seqs, removed []uint64) error {
	waiting := &s.store.waiting
	var first uint64
	if len(seqs) >= minPurge {
		state, err := waiting.state(ctx)
		if err != nil {
			return err
		}
		first = state.FirstSeq
		end := lastInRow(first, slices.Concat(seqs, removed))
		// The last is left for a deletion, because a purge of a whole stream replaces its files. A purge that fails,
		// as where the operator denies it, leaves them all.
		if float64(end-first) >= max(minPurge, minPurgeShare*float64(state.Msgs)) && waiting.removeBefore(ctx, end) == nil {
			first = end
		}
	}
	deletions, ctx := errgroup.WithContext(ctx)
	deletions.SetLimit(s.config.Workers)
	for _, seq := range seqs {
		if seq >= first && ctx.Err() == nil {
			deletions.Go(func() error { return waiting.remove(ctx, seq) })
		}
	}
	return deletions.Wait()
}

// lastInRow is the highest number such that it and all from first up to it are in seqs, or else first.
func lastInRow(first uint64, seqs []uint64) uint64 {
	slices.Sort(seqs)
	next := first
	for _, seq := range seqs {
		if seq == next {
			next++
		}
	}
	return max(next, first+1) - 1
}

// retry looks at each job before it removes it: a broker that lost writes while it was away gives their sequence
// numbers to new jobs.
func (s *sweeper) retry(ctx context.Context, batch []doneJob) {
	for len(batch) > 0 && ctx.Err() == nil {
		e, err := asEntry(s.store.waiting.at(ctx, batch[0].seq))
		if err == nil && e != nil && e.id == batch[0].id {
			err = s.store.waiting.remove(ctx, e.seq)
		}
		if err == nil {
			batch = batch[1:]
		} else {
			sleep(ctx, retryPause)
		}
	}
}
