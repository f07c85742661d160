package metrics

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flyball/flyball/server/jobs"
)

// Jobs collects a queue's state as flyball_jobs_*, with the label name. Series whose help starts with "Queue-wide" are
// the same in every process that shares the queue: take their max, and the sum of the others.
func Jobs(name string, queue *jobs.Queue) prometheus.Collector {
	return &jobsCollector{name: name, stats: queue.Stats}
}

type jobsCollector struct {
	name  string
	stats func() jobs.Stats
}

func (c *jobsCollector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c *jobsCollector) Collect(out chan<- prometheus.Metric) {
	desc := func(metric, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("flyball_jobs_"+metric, help, labels, prometheus.Labels{"name": c.name})
	}
	counter := func(metric, help string, value uint64) {
		out <- prometheus.MustNewConstMetric(desc(metric, help), prometheus.CounterValue, float64(value))
	}
	gauge := func(metric, help string, value float64) {
		out <- prometheus.MustNewConstMetric(desc(metric, help), prometheus.GaugeValue, value)
	}
	flag := map[bool]float64{true: 1}
	s := c.stats()
	drain := s.Drain.Seconds()
	if s.Drain == jobs.Forever {
		drain = math.Inf(1)
	}

	counter("in_total", "Queue-wide: jobs stored, redrives included.", s.In)
	counter("out_total", "Queue-wide: jobs done or dead.", s.Out)
	gauge("depth", "Queue-wide: unfinished jobs.", float64(s.Depth))
	gauge("bytes", "Queue-wide: size of the unfinished jobs.", float64(s.Bytes))
	gauge("dead_letters", "Queue-wide: dead letters held.", float64(s.Dead))
	gauge("keys", "Queue-wide: idempotency keys remembered.", float64(s.Keys))
	gauge("oldest_seconds", "Queue-wide: age of the oldest unfinished job.", s.Oldest.Seconds())
	gauge("drain_seconds", "Queue-wide: backlog over spare capacity; +Inf while it is not shrinking.", drain)
	gauge("fill_ratio", "Queue-wide: share in use of the closest bound.", s.Fill)

	counter("accepted_total", "New jobs accepted.", s.Accepted)
	counter("repeated_total", "Repeats answered with an earlier job.", s.Repeated)
	counter("refused_total", "Jobs refused because the queue was full.", s.Refused)
	counter("done_total", "Jobs that succeeded.", s.Done)
	counter("retries_total", "Attempts that failed and will be made again.", s.Retries)
	counter("dead_lettered_total", "Jobs moved to the dead letters.", s.DeadLettered)
	gauge("in_flight", "Handlers running.", float64(s.InFlight))
	gauge("workers", "Most jobs that may run at once.", float64(s.Workers))
	gauge("limit", "Jobs that may run now, under pressure or after a pause.", float64(s.Limit))
	gauge("worker_use_ratio", "Share of the workers' time lately spent on jobs.", s.WorkerUse)
	gauge("paused", "1 while the breaker holds jobs back.", flag[s.Paused])
	gauge("broker_up", "1 while the broker answers and stores.", flag[s.BrokerUp])

	age := desc("age_seconds", "How old recently started jobs were.", "percentile")
	out <- prometheus.MustNewConstMetric(age, prometheus.GaugeValue, s.Age.P50.Seconds(), "50")
	out <- prometheus.MustNewConstMetric(age, prometheus.GaugeValue, s.Age.P90.Seconds(), "90")
	out <- prometheus.MustNewConstMetric(age, prometheus.GaugeValue, s.Age.P99.Seconds(), "99")
}
