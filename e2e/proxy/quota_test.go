package proxy

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/fleet"
)

// startReplicas has a window so long that nothing drips back during a test.
func startReplicas(t *testing.T, redisURL string) fleet.Replicas {
	all, err := fleet.StartReplicas(t.Context(), startService(t, serveNothing),
		"--quota", "100/day", "--redis", redisURL, "--client-key", "header:Api-Key", "--metrics-addr", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(all.Kill)
	return all
}

// series has each replica's value of a metric.
func series(t *testing.T, all fleet.Replicas, name string) (values []string) {
	for _, p := range all {
		_, rest, found := strings.Cut(get(t, "http://"+await(t, p, `metrics=(\S+)`)+"/metrics"), "flyball_admission_"+name+`{name="proxy"} `)
		require.True(t, found, name)
		values = append(values, strings.Fields(rest)[0])
	}
	return values
}

// requireOneQuota sends 1,000 requests at once. A machine so busy that Redis seems slow rightly makes a replica fall
// back, so it judges the first burst in which none has.
func requireOneQuota(t *testing.T, all fleet.Replicas) {
	t.Helper()
	for began := time.Now(); time.Since(began) < 3*patience; time.Sleep(100 * time.Millisecond) {
		before := series(t, all, "quota_fallbacks_total")
		if slices.Contains(series(t, all, "quota_store_up"), "0") {
			continue
		}
		burst := all.Burst(t.Context(), time.Now().String(), 1000)
		if !slices.Equal(before, series(t, all, "quota_fallbacks_total")) {
			t.Log("a replica fell back")
			continue
		}
		require.Equal(t, map[int]int{http.StatusOK: 100, http.StatusTooManyRequests: 900}, burst.Statuses)
		for remaining := range 100 {
			assert.Contains(t, fmt.Sprint(burst.Quotas), ";r="+strconv.Itoa(remaining)+";")
		}
		return
	}
	require.Fail(t, "the replicas never shared their quota", all[0].Log())
}

func TestThreeProcessesKeepOneQuotaAndOutliveRedis(t *testing.T) {
	dir := socketDir(t)
	store := startRedis(t, dir)
	all := startReplicas(t, store.URL)
	requireOneQuota(t, all)

	for name, fault := range map[string]func() (mend func()){
		"killed": func() func() {
			store.Kill()
			return func() { store = startRedis(t, dir) }
		},
		"frozen": func() func() {
			assert.NoError(t, store.Signal(syscall.SIGSTOP))
			return func() { assert.NoError(t, store.Signal(syscall.SIGCONT)) }
		},
	} {
		midRun := make(chan fleet.Burst)
		go func() { midRun <- all.Burst(t.Context(), name, 90) }()
		time.Sleep(5 * time.Millisecond)
		mend := fault()
		assert.Equal(t, map[int]int{http.StatusOK: 90}, (<-midRun).Statuses, name)
		assert.Equal(t, map[int]int{http.StatusOK: 210, http.StatusTooManyRequests: 90}, all.Burst(t.Context(), name, 300).Statuses,
			"each has 70 left of its own, with Redis %s", name)
		assert.Equal(t, []string{"0", "0", "0"}, series(t, all, "quota_store_up"))
		mend()
		requireOneQuota(t, all)
	}
	await(t, all[0], `(?s)WARN msg="admission: the quota's store is slow or down.*store is back`)
	for line := range strings.Lines(all[0].Log()) {
		assert.Regexp(t, `^time=\S+ level=`, line)
	}
}

func TestAWrongPasswordIsReportedAndNotLogged(t *testing.T) {
	store := startRedis(t, socketDir(t), "--requirepass", "correct-horse")
	withPassword := func(password string) string { return strings.Replace(store.URL, "://", "://:"+password+"@", 1) }
	requireOneQuota(t, startReplicas(t, withPassword("correct-horse")))

	all := startReplicas(t, withPassword("hunter2"))
	assert.Equal(t, map[int]int{http.StatusOK: 3}, all.Burst(t.Context(), "ann", 3).Statuses)
	await(t, all[0], "store is slow or down")
	assert.NotContains(t, all[0].Log(), "hunter2")
}
