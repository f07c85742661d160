package metrics

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flyball/flyball/server/jobs"
)

// Jobs collects a queue's state as flyball_jobs_*, with the label name. Series whose help starts with "Queue-wide" are
// the same in every process that shares the queue: take their max, and the sum of the others.
func Jobs(name string, queue *jobs.Queue) prometheus.Collector {
	return collector("jobs", name, func(m scrape) { m.jobs(queue.Stats()) })
}

func (m scrape) jobs(s jobs.Stats) {
	drain := s.Drain.Seconds()
	if s.Drain == jobs.Forever {
		drain = math.Inf(1)
	}

	m.counter("in_total", "Queue-wide: jobs stored, redrives included.", s.In)
	m.counter("out_total", "Queue-wide: jobs done or dead.", s.Out)
	m.gauge("depth", "Queue-wide: unfinished jobs.", float64(s.Depth))
	m.gauge("bytes", "Queue-wide: size of the unfinished jobs.", float64(s.Bytes))
	m.gauge("dead_letters", "Queue-wide: dead letters held.", float64(s.Dead))
	m.gauge("keys", "Queue-wide: idempotency keys remembered.", float64(s.Keys))
	m.gauge("oldest_seconds", "Queue-wide: age of the oldest unfinished job.", s.Oldest.Seconds())
	m.gauge("drain_seconds", "Queue-wide: backlog over spare capacity; +Inf while it is not shrinking.", drain)
	m.gauge("fill_ratio", "Queue-wide: share in use of the closest bound.", s.Fill)

	m.counter("accepted_total", "New jobs accepted.", s.Accepted)
	m.counter("repeated_total", "Repeats answered with an earlier job.", s.Repeated)
	m.counter("refused_total", "Jobs refused because the queue was full.", s.Refused)
	m.counter("done_total", "Jobs that succeeded.", s.Done)
	m.counter("retries_total", "Attempts that failed and will be made again.", s.Retries)
	m.counter("dead_lettered_total", "Jobs moved to the dead letters.", s.DeadLettered)
	m.gauge("in_flight", "Handlers running.", float64(s.InFlight))
	m.gauge("workers", "Most jobs that may run at once.", float64(s.Workers))
	m.gauge("limit", "Jobs that may run now, under pressure or after a pause.", float64(s.Limit))
	m.gauge("worker_use_ratio", "Share of the workers' time lately spent on jobs.", s.WorkerUse)
	m.gauge("paused", "1 while the breaker holds jobs back.", oneIf(s.Paused))
	m.gauge("broker_up", "1 while the broker answers and stores.", oneIf(s.BrokerUp))
	m.percentiles("age_seconds", "How old recently started jobs were.", s.Age)
}
