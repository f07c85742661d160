package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/internal/fleet"
)

const (
	// burstQuota has a window so long that nothing drips back during the burst.
	burstQuota, burstSize = "100/1h", 1000
	jobQuota, jobCalls    = "100/4s", 300
	jobIdealSeconds       = 8
)

func (b *bench) quota(ctx context.Context) error {
	b.Progress("three proxies")
	b.stage.Mux.HandleFunc("/api/", func(http.ResponseWriter, *http.Request) {})
	store, err := fleet.Redis(ctx, b.dir)
	if err != nil {
		return err
	}
	defer store.Kill()
	var fleets []fleet.Replicas
	for _, flags := range [][]string{
		{"--quota", burstQuota}, {"--quota", burstQuota, "--redis", store.URL},
		{"--quota", jobQuota, "--redis", store.URL}, {"--quota", "1000/1s", "--redis", store.URL},
	} {
		all, err := fleet.StartReplicas(ctx, b.stage.URL+"/api", flags...)
		if err != nil {
			return err
		}
		defer all.Kill()
		fleets = append(fleets, all)
	}
	var refused atomic.Int64
	b.stage.Mux.Handle("/job/", fleets[2].Balancer(&refused))
	b.stage.Mux.Handle("/steady", fleets[3].Balancer(new(atomic.Int64)))

	apart, shared := fleets[0].Burst(ctx, "", burstSize), fleets[1].Burst(ctx, "", burstSize)
	slices.Sort(shared.Quotas)
	passed, counts := shared.Statuses[http.StatusOK], len(slices.Compact(shared.Quotas))
	b.Target("Three proxies: passed of 1,000 at once", "exactly 100", strconv.Itoa(passed), passed == 100)
	b.Target("Different `RateLimit` counts among them", "100", strconv.Itoa(counts), counts == 100)

	job, err := stage.Once[struct{ Served, Seconds float64 }](b.stage, b.stage.URL, "job", "/job", jobCalls)
	if err != nil {
		return err
	}
	b.Target("A governor's job through all three: refusals", "at most 3", strconv.FormatInt(refused.Load(), 10), refused.Load() <= 3 && job.Served == jobCalls)

	steady := &flow{perSecond: 300, patience: 2 * time.Second, draw: fixed("/steady")}
	time.AfterFunc(time.Second, store.Kill)
	play(ctx, b.stage.URL, *firstSeed, 3*time.Second, steady)
	failed := steady.sent - len(steady.latencies)
	b.Target("Redis killed mid-run: requests failed", "0", fmt.Sprintf("%d of %d", failed, steady.sent), failed == 0)

	b.Text("Three proxies with `--quota %s` get %d requests at once. They pass %d with `--redis`, and %d without. "+
		"A governor in Chromium then makes %d calls through a balancer that takes the three in turn, under `--quota %s`: %.0f are served in %.1f s, where the ideal is %d. "+
		"Last, Redis is killed during %.0f requests a second that the quota allows, and the slowest of them takes %.0f ms.",
		burstQuota, burstSize, passed, apart.Statuses[http.StatusOK], jobCalls, jobQuota, job.Served, job.Seconds, jobIdealSeconds, steady.perSecond, slices.Max(steady.latencies))
	return nil
}
