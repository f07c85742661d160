// Package metrics has the Prometheus collectors for Flyball's server packages. They read at scrape time and add
// nothing to a request's cost.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/flyball/flyball/server/admission"
)

// Limiter collects a limiter's state as flyball_admission_*, with the label name.
func Limiter(name string, limiter *admission.Limiter) prometheus.Collector {
	c := newGateCollector("admission", name, limiter.Stats)
	c.gauge("memory_ratio", "Live heap as a share of the memory limit.",
		func(s admission.Stats) float64 { return s.Memory })
	c.gauge("cpu_wait_seconds", "Median time that goroutines lately waited for a CPU.",
		func(s admission.Stats) float64 { return s.CPU.Seconds() })
	return newLimiterCollector(c)
}

// Bulkhead collects a bulkhead's state as flyball_bulkhead_*, with the label name.
func Bulkhead(name string, bulkhead *admission.Bulkhead) prometheus.Collector {
	return newGateCollector("bulkhead", name, bulkhead.Stats)
}

// gateCollector reports one Stats per scrape, so that its series agree with each other.
type gateCollector struct {
	subsystem, name   string
	stats             func() admission.Stats
	scalars           []gateScalar
	refused, queueAge *prometheus.Desc
}

type gateScalar struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(admission.Stats) float64
}

func newGateCollector(subsystem, name string, stats func() admission.Stats) *gateCollector {
	c := &gateCollector{subsystem: subsystem, name: name, stats: stats}
	c.refused = c.desc("refused_total", "Requests refused, by reason.", "reason")
	c.queueAge = c.desc("queue_age_seconds", "How long recently admitted requests had waited.", "percentile")
	c.counter("arrived_total", "Requests that asked for a slot.",
		func(s admission.Stats) uint64 { return s.Arrived })
	c.counter("admitted_total", "Requests that got a slot.",
		func(s admission.Stats) uint64 { return s.Admitted })
	c.counter("completed_total", "Admitted requests that have ended.",
		func(s admission.Stats) uint64 { return s.Completed })
	c.counter("abandoned_total", "Requests whose caller left before they got a slot.",
		func(s admission.Stats) uint64 { return s.Abandoned })
	c.gauge("limit", "Most requests allowed in flight now.",
		func(s admission.Stats) float64 { return float64(s.Limit) })
	c.gauge("in_flight", "Requests holding a slot.",
		func(s admission.Stats) float64 { return float64(s.InFlight) })
	c.gauge("queued", "Requests waiting for a slot.",
		func(s admission.Stats) float64 { return float64(s.Queued) })
	c.gauge("drain_seconds", "Time to finish the requests in flight and queued.",
		func(s admission.Stats) float64 { return s.Drain.Seconds() })
	c.gauge("latency_seconds", "Recent mean time from admission to release.",
		func(s admission.Stats) float64 { return s.Latency.Seconds() })
	c.gauge("saturation_ratio", "Smoothed share of capacity in use, on the fullest route.",
		func(s admission.Stats) float64 { return s.Level })
	return c
}

func (c *gateCollector) desc(metric, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prometheus.BuildFQName("flyball", c.subsystem, metric), help, labels, prometheus.Labels{"name": c.name})
}

func (c *gateCollector) counter(metric, help string, value func(admission.Stats) uint64) {
	c.scalars = append(c.scalars, gateScalar{c.desc(metric, help), prometheus.CounterValue,
		func(s admission.Stats) float64 { return float64(value(s)) }})
}

func (c *gateCollector) gauge(metric, help string, value func(admission.Stats) float64) {
	c.scalars = append(c.scalars, gateScalar{c.desc(metric, help), prometheus.GaugeValue, value})
}

func (c *gateCollector) Describe(out chan<- *prometheus.Desc) {
	out <- c.refused
	out <- c.queueAge
	for _, scalar := range c.scalars {
		out <- scalar.desc
	}
}

func (c *gateCollector) Collect(out chan<- prometheus.Metric) { c.report(out, c.stats()) }

func (c *gateCollector) report(out chan<- prometheus.Metric, stats admission.Stats) {
	for _, scalar := range c.scalars {
		out <- prometheus.MustNewConstMetric(scalar.desc, scalar.kind, scalar.value(stats))
	}
	for reason, count := range stats.Refused {
		out <- prometheus.MustNewConstMetric(c.refused, prometheus.CounterValue, float64(count), string(reason))
	}
	out <- prometheus.MustNewConstMetric(c.queueAge, prometheus.GaugeValue, stats.QueueAge.P50.Seconds(), "50")
	out <- prometheus.MustNewConstMetric(c.queueAge, prometheus.GaugeValue, stats.QueueAge.P90.Seconds(), "90")
	out <- prometheus.MustNewConstMetric(c.queueAge, prometheus.GaugeValue, stats.QueueAge.P99.Seconds(), "99")
}
