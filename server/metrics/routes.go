package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/flyball/flyball/server/admission"
)

// limiterCollector adds what only a Limiter has: its busy routes, its estimate while observing, and its quota's store.
type limiterCollector struct {
	*gateCollector
	wouldRefuse, state *prometheus.Desc
	storeUp, fallbacks *prometheus.Desc
	routes             []routeScalar
}

type routeScalar struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(admission.RouteStats) float64
}

func newLimiterCollector(gate *gateCollector) *limiterCollector {
	c := &limiterCollector{
		gateCollector: gate,
		wouldRefuse:   gate.desc("would_refuse_total", "Estimate of the requests that would have been refused, while observing.", "reason"),
		state:         gate.desc("route_state", "1 for the state that a busy route is in.", "route", "state"),
		storeUp:       gate.desc("quota_store_up", "1 while the quota is shared, and 0 while its store is slow or down."),
		fallbacks:     gate.desc("quota_fallbacks_total", "Requests judged by this process's own quota, for want of the store."),
	}
	add := func(metric, help string, kind prometheus.ValueType, value func(admission.RouteStats) float64) {
		c.routes = append(c.routes, routeScalar{gate.desc("route_"+metric, help, "route"), kind, value})
	}
	add("limit", "Most of a route's requests allowed in flight, or 0 while it is free.", prometheus.GaugeValue,
		func(r admission.RouteStats) float64 { return float64(r.Limit) })
	add("in_flight", "A route's requests at work.", prometheus.GaugeValue,
		func(r admission.RouteStats) float64 { return float64(r.InFlight) })
	add("queued", "Requests waiting for a route's limit.", prometheus.GaugeValue,
		func(r admission.RouteStats) float64 { return float64(r.Queued) })
	add("refused_total", "A route's requests refused or, while observing, estimated to be.", prometheus.CounterValue,
		func(r admission.RouteStats) float64 { return float64(r.Refused) })
	add("latency_seconds", "A route's recent mean latency, without waits for the client.", prometheus.GaugeValue,
		func(r admission.RouteStats) float64 { return r.Latency.Seconds() })
	add("saturation_ratio", "The level that a route's clients are told.", prometheus.GaugeValue,
		func(r admission.RouteStats) float64 { return r.Level })
	return c
}

func (c *limiterCollector) Describe(out chan<- *prometheus.Desc) {
	c.gateCollector.Describe(out)
	out <- c.wouldRefuse
	out <- c.state
	out <- c.storeUp
	out <- c.fallbacks
	for _, scalar := range c.routes {
		out <- scalar.desc
	}
}

func (c *limiterCollector) Collect(out chan<- prometheus.Metric) {
	stats := c.stats()
	c.report(out, stats)
	for reason, count := range stats.WouldRefuse {
		out <- prometheus.MustNewConstMetric(c.wouldRefuse, prometheus.CounterValue, float64(count), string(reason))
	}
	if store := stats.QuotaStore; store != nil {
		up := 0.0
		if store.Up {
			up = 1
		}
		out <- prometheus.MustNewConstMetric(c.storeUp, prometheus.GaugeValue, up)
		out <- prometheus.MustNewConstMetric(c.fallbacks, prometheus.CounterValue, float64(store.Fallbacks))
	}
	for _, route := range stats.Routes {
		for _, scalar := range c.routes {
			out <- prometheus.MustNewConstMetric(scalar.desc, scalar.kind, scalar.value(route), route.Route)
		}
		in := map[admission.State]float64{admission.Free: 0, admission.Trial: 0, admission.Limited: 0}
		in[route.State] = 1
		for state, value := range in {
			out <- prometheus.MustNewConstMetric(c.state, prometheus.GaugeValue, value, route.Route, string(state))
		}
	}
}
