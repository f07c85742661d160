package jobs

import (
	"math"
	"time"

	"github.com/flyball/flyball/server/admission"
)

// Forever is Stats.Drain while a backlog is not shrinking.
const Forever time.Duration = math.MaxInt64

// Stats is a queue's state at one moment.
type Stats struct {
	// These are about the whole queue, whichever process did the work, and up to half a second old.

	In, Out         uint64  // jobs stored, redrives included, and jobs done or dead, since the queue was made
	InRate, OutRate float64 // the same in a second, over the last five
	Depth           int64   // unfinished jobs, the running ones included
	Bytes           int64   // their size at the broker
	Dead            int64   // dead letters held
	Keys            int64   // idempotency keys remembered, of jobs that have started
	// Oldest is the age of the oldest unfinished job.
	Oldest time.Duration
	// Drain is the backlog divided by spare capacity, OutRate - InRate: 0 without a backlog, Forever without any to spare.
	Drain time.Duration
	// Fill is the share in use of whichever bound is closest. At 1, new jobs are refused.
	Fill float64
	// BrokerUp is false while the broker does not answer, or fails to store, as on a full disk. The figures above are
	// then the last that it gave. A failed write counts for 10 s, or until one succeeds.
	BrokerUp bool

	// These are about this process. Counters run from Open.

	Accepted     uint64
	Repeated     uint64 // answered with an earlier job
	Refused      uint64 // because the queue was full
	Done         uint64
	Retries      uint64 // attempts that failed and will be made again
	DeadLettered uint64
	InFlight     int // handlers running
	Workers      int // 0 unless Work is running
	// Limit is how many of the Workers may run now, under resource pressure or after a pause.
	Limit int
	// WorkerUse is the share of the Workers' time spent on jobs over the last five seconds.
	WorkerUse float64
	// Paused is true while the breaker holds jobs back because their dependency is down.
	Paused bool
	// Age is how old the jobs started in the last five seconds were. While jobs wait and none starts, it is Oldest.
	Age admission.Percentiles
}

// Stats returns the current state. It does not ask the broker, so call it as often as you like.
func (q *Queue) Stats() Stats {
	s := q.meter.stats(time.Now(), &q.config)
	s.BrokerUp = s.BrokerUp && !q.store.failing()
	if w := q.worker.Load(); w != nil {
		s.Workers, s.Paused = q.config.Workers, w.breaker.paused() && s.Depth > 0
		if !s.Paused {
			s.Limit = w.limit()
		}
	}
	return s
}
