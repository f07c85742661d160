package metrics

import (
	"math"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/server/jobs"
)

// scrapeJobs returns each series by its name and, where it has one, its percentile.
func scrapeJobs(t *testing.T, stats jobs.Stats) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	for _, name := range []string{"a", "b"} {
		require.NoError(t, registry.Register(collector("jobs", name, func(m scrape) { m.jobs(stats) })))
	}
	problems, err := testutil.GatherAndLint(registry)
	require.NoError(t, err)
	assert.Empty(t, problems)
	families, err := registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			if labels := metric.GetLabel(); len(labels) > 1 {
				name += ":" + labels[1].GetValue()
			}
			values[name] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return values
}

func TestJobsSeries(t *testing.T) {
	assert.Subset(t, scrapeJobs(t, jobs.Stats{
		In: 9, Out: 5, Depth: 4, Retries: 3, Dead: 2, InFlight: 1, WorkerUse: 0.5, Paused: true,
		Drain: jobs.Forever, Age: admission.Percentiles{P50: time.Second, P99: time.Minute},
	}), map[string]float64{
		"flyball_jobs_in_total": 9, "flyball_jobs_out_total": 5, "flyball_jobs_depth": 4, "flyball_jobs_retries_total": 3,
		"flyball_jobs_dead_letters": 2, "flyball_jobs_in_flight": 1, "flyball_jobs_worker_use_ratio": 0.5,
		"flyball_jobs_paused": 1, "flyball_jobs_broker_up": 0, "flyball_jobs_drain_seconds": math.Inf(1),
		"flyball_jobs_age_seconds:50": 1, "flyball_jobs_age_seconds:99": 60,
	})
}

func TestAlertRulesUseSeriesThatExist(t *testing.T) {
	rules, err := os.ReadFile("alerts.yml")
	require.NoError(t, err)
	used := regexp.MustCompile(`flyball_jobs_\w+`).FindAllString(string(rules), -1)
	require.NotEmpty(t, used)
	assert.Subset(t, scrapeJobs(t, jobs.Stats{}), used)
}
