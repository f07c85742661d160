package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/flyball/flyball/server/admission"
)

// Limiter collects a limiter's admission.Stats as flyball_admission_*, with the label name.
func Limiter(name string, limiter *admission.Limiter) prometheus.Collector {
	return collector("admission", name, func(m scrape) {
		s := limiter.Stats()
		m.slots(s)
		m.routes(s.Routes)
		m.gauge("memory_ratio", "Live heap as a share of the memory limit.", s.Memory)
		m.gauge("cpu_wait_seconds", "Median time that goroutines lately waited for a CPU.", s.CPU.Seconds())
		m.refusals("would_refuse_total", "Estimate of the requests that would have been refused, while observing.", s.WouldRefuse)
		if store := s.QuotaStore; store != nil {
			m.gauge("quota_store_up", "1 while the quota is shared, and 0 while its store is slow or down.", oneIf(store.Up))
			m.counter("quota_fallbacks_total", "Requests judged by this process's own quota, for want of the store.", store.Fallbacks)
		}
	})
}

// Bulkhead collects a bulkhead's admission.Stats as flyball_bulkhead_*, with the label name.
func Bulkhead(name string, bulkhead *admission.Bulkhead) prometheus.Collector {
	return collector("bulkhead", name, func(m scrape) { m.slots(bulkhead.Stats()) })
}

// slots reports what a limiter and a bulkhead both have.
func (m scrape) slots(s admission.Stats) {
	m.counter("arrived_total", "Requests that asked for a slot.", s.Arrived)
	m.counter("admitted_total", "Requests that got a slot.", s.Admitted)
	m.counter("completed_total", "Admitted requests that have ended.", s.Completed)
	m.counter("abandoned_total", "Requests whose caller left before they got a slot.", s.Abandoned)
	m.refusals("refused_total", "Requests refused, by reason.", s.Refused)
	m.gauge("limit", "Most requests allowed in flight now.", float64(s.Limit))
	m.gauge("in_flight", "Requests holding a slot.", float64(s.InFlight))
	m.gauge("queued", "Requests waiting for a slot.", float64(s.Queued))
	m.percentiles("queue_age_seconds", "How long recently admitted requests had waited.", s.QueueAge)
	m.gauge("drain_seconds", "Time to finish the requests in flight and queued.", s.Drain.Seconds())
	m.gauge("latency_seconds", "Recent mean time from admission to release.", s.Latency.Seconds())
	m.gauge("saturation_ratio", "Smoothed share of capacity in use, on the fullest route.", s.Level)
}

func (m scrape) refusals(metric, help string, counts admission.Refusals) {
	report := m.family(metric, help, "reason")
	for reason, count := range counts {
		report(float64(count), string(reason))
	}
}

func (m scrape) routes(routes []admission.RouteStats) {
	var (
		state    = m.family("route_state", "1 for the state that a busy route is in.", "route", "state")
		limit    = m.family("route_limit", "Most of a route's requests allowed in flight, or 0 while it is free.", "route")
		inFlight = m.family("route_in_flight", "A route's requests at work.", "route")
		queued   = m.family("route_queued", "Requests waiting for a route's limit.", "route")
		refused  = m.family("route_refused_total", "A route's requests refused or, while observing, estimated to be.", "route")
		latency  = m.family("route_latency_seconds", "A route's recent mean latency, without waits for the client.", "route")
		level    = m.family("route_saturation_ratio", "The level that a route's clients are told.", "route")
	)
	for _, r := range routes {
		for _, each := range []admission.State{admission.Free, admission.Trial, admission.Limited} {
			state(oneIf(r.State == each), r.Route, string(each))
		}
		limit(float64(r.Limit), r.Route)
		inFlight(float64(r.InFlight), r.Route)
		queued(float64(r.Queued), r.Route)
		refused(float64(r.Refused), r.Route)
		latency(r.Latency.Seconds(), r.Route)
		level(r.Level, r.Route)
	}
}
