package main

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flyball/flyball/demo/internal/outcome"
	"github.com/flyball/flyball/server/metrics"
)

func (a *app) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		metrics.Limiter("api", a.limiter),
		metrics.Bulkhead("cities", a.cities.Pool.Bulkhead),
		metrics.Bulkhead("store", a.store.Bulkhead),
		metrics.Limiter("import", a.quota),
		metrics.Jobs("bookings", a.queue),
	)
	// Admission counts every request that it let in as completed, however it ended.
	for _, how := range outcome.All {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name:        "flyball_demo_requests_total",
			Help:        "API requests that have ended, by outcome.",
			ConstLabels: prometheus.Labels{"outcome": string(how)},
		}, func() float64 { return float64(a.traffic.Ended(how)) }))
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}
