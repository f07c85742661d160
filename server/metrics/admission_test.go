package metrics_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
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

	series := gather(t, registry)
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

// gather returns each series' value, by its name and its labels' values.
func gather(t *testing.T, registry *prometheus.Registry) map[string]float64 {
	t.Helper()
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
	return series
}

func TestBusyRoutesHaveSeriesAndPassingPathsNone(t *testing.T) {
	limiter, err := admission.New(admission.Config{Observe: true, Quota: admission.Quota{Limit: 10, Window: time.Hour}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics.Limiter("api", limiter))
	handler := limiter.Middleware(http.NotFoundHandler())
	send := func(count int, path func(int) string) {
		for i := range count {
			handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path(i), nil))
		}
	}
	long := "/" + strings.Repeat("é", 200)
	send(120, func(i int) string {
		return []string{"/orders/" + strconv.Itoa(i), "/%ff%22%0a", long + "/a", long + "/b"}[i%4]
	})
	before := gather(t, registry)
	assert.Subset(t, before, map[string]float64{
		"admission_route_state api GET /orders/* free": 1, "admission_route_state api GET /orders/* limited": 0,
		"admission_route_limit api GET /?\"\n": 0, "admission_route_in_flight api (other)": 0,
		"admission_would_refuse_total api quota": 110, "admission_refused_total api quota": 0,
	})
	send(5000, func(i int) string { return "/users/x" + strconv.FormatInt(int64(i), 36) })
	assert.Len(t, gather(t, registry), len(before))
}

type deadStore struct{}

func (deadStore) Take(context.Context, string, int, time.Duration) (bool, float64, error) {
	return false, 0, errors.New("down")
}

func TestAQuotasStoreHasSeries(t *testing.T) {
	limiter, err := admission.New(admission.Config{Quota: admission.Quota{Limit: 9, Window: time.Hour, Store: deadStore{}}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer limiter.Close()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics.Limiter("api", limiter))
	assert.Subset(t, gather(t, registry), map[string]float64{"admission_quota_store_up api": 1, "admission_quota_fallbacks_total api": 0})
	_, err = limiter.Acquire(t.Context())
	require.NoError(t, err)
	assert.Subset(t, gather(t, registry), map[string]float64{"admission_quota_store_up api": 0, "admission_quota_fallbacks_total api": 1})
}
