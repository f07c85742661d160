// Package metrics has the Prometheus collectors for Flyball's server packages. Each reads one Stats when it is scraped,
// so its series agree with each other and add nothing to a request's cost. Each series' help says what it means.
package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flyball/flyball/server/admission"
)

// scrape reports series that are named flyball_<subsystem>_* and have the label name.
type scrape struct {
	subsystem, name string
	out             chan<- prometheus.Metric
}

func collector(subsystem, name string, collect func(scrape)) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(scrape{subsystem, name, out}) })
}

// family returns the function that reports one series of a metric. A metric that ends in _total is a counter.
func (m scrape) family(metric, help string, labels ...string) func(value float64, labelValues ...string) {
	desc := prometheus.NewDesc(prometheus.BuildFQName("flyball", m.subsystem, metric), help, labels, prometheus.Labels{"name": m.name})
	kind := prometheus.GaugeValue
	if strings.HasSuffix(metric, "_total") {
		kind = prometheus.CounterValue
	}
	return func(value float64, labelValues ...string) {
		m.out <- prometheus.MustNewConstMetric(desc, kind, value, labelValues...)
	}
}

func (m scrape) counter(metric, help string, value uint64) { m.family(metric, help)(float64(value)) }
func (m scrape) gauge(metric, help string, value float64)  { m.family(metric, help)(value) }

func (m scrape) percentiles(metric, help string, p admission.Percentiles) {
	report := m.family(metric, help, "percentile")
	report(p.P50.Seconds(), "50")
	report(p.P90.Seconds(), "90")
	report(p.P99.Seconds(), "99")
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
