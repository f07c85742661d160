package metrics_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/server/metrics"
)

func TestLimiterAndBulkheadsShareARegistry(t *testing.T) {
	limiter, err := admission.New(admission.Config{
		Quota:  admission.Quota{Limit: 2, Window: time.Hour},
		Memory: func() float64 { return 0.25 },
		Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics.Limiter("api", limiter))
	for name, limit := range map[string]int{"cache": 3, "database": 4} {
		bulkhead, err := admission.NewBulkhead(admission.BulkheadConfig{Limit: limit})
		require.NoError(t, err)
		registry.MustRegister(metrics.Bulkhead(name, bulkhead))
	}
	for i := range 3 {
		if permit, _ := limiter.Acquire(t.Context()); i == 0 {
			permit.Release()
		}
	}

	families, err := registry.Gather()
	require.NoError(t, err)
	series := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "flyball_")
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			series[name] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	assert.Subset(t, series, map[string]float64{
		"admission_arrived_total api": 3, "admission_admitted_total api": 2, "admission_completed_total api": 1,
		"admission_refused_total api quota": 1, "admission_refused_total api overload": 0,
		"admission_in_flight api": 1, "admission_queued api": 0, "admission_queue_age_seconds api 99": 0,
		"admission_memory_ratio api": 0.25, "bulkhead_limit cache": 3, "bulkhead_limit database": 4,
	})
	assert.Positive(t, series["admission_drain_seconds api"])
	problems, err := testutil.GatherAndLint(registry)
	require.NoError(t, err)
	assert.Empty(t, problems)
}
