package feed

import (
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/demo/internal/outcome"
	"github.com/flyball/flyball/server/jobs"
)

func TestTheSentenceFollowsAnOutage(t *testing.T) {
	queue := jobs.Stats{Oldest: time.Minute}
	f, now := newFeed(t, &queue), time.Now()
	for _, stage := range []struct {
		seconds             time.Duration
		statuses            []int  // in each interval
		in, out             uint64 // bookings, in each interval
		stopped, brokerDown bool
		want                string
	}{
		{seconds: 3, want: "Healthy: nothing is overdue."},
		{seconds: 3, statuses: []int{200, 404}, want: "Healthy: answering 4 requests a second, with no backlog."},
		{seconds: 3, statuses: []int{200, 429, 429}, want: "Shedding: answering 2 requests a second and refusing 4, so no backlog builds."},
		{seconds: 3, statuses: []int{503}, want: "Failing: 2 requests a second cannot be answered."},
		{seconds: 3, brokerDown: true, want: "The queue's broker is down, so bookings cannot be taken."},
		{seconds: 3, stopped: true, want: "The database is down."},
		{seconds: 3, stopped: true, statuses: []int{503}, in: 10, want: "The database is down. Requests fail at 2 a second. Bookings held for it: 60."},
		{seconds: 3, in: 10, want: "Growing: 120 bookings overdue, and behind for 6 seconds."},
		{seconds: 2, in: 10, out: 10, want: "Stuck: 120 bookings overdue, and behind for 8 seconds."},
		{seconds: 172, want: "Stuck: 120 bookings overdue, and behind for 3 minutes."},
		{seconds: 2, out: 4, want: "Draining: 104 bookings to go, about 13 seconds left."},
		{seconds: 13, out: 4, want: "Healthy: nothing is overdue."},
	} {
		var last sample
		f.sampler.Faults.Stopped.Store(stage.stopped)
		for range stage.seconds * time.Second / interval {
			for _, status := range stage.statuses {
				f.request(status)
			}
			queue.In, queue.Out, queue.BrokerUp = queue.In+stage.in, queue.Out+stage.out, !stage.brokerDown
			queue.Depth = int64(queue.In - queue.Out)
			now = now.Add(interval)
			last = f.sampler.sample(now)
		}
		assert.Equal(t, stage.want, last.Verdict.Sentence)
	}
}

// The server answers 40 requests a second. Arrivals swing between 60 and 500, and callers give up after 10 s, so the
// backlog often falls fast.
func TestCallersWhoGiveUpAreNoProgress(t *testing.T) {
	f, now, random := newFeed(t, &jobs.Stats{BrokerUp: true}), time.Now(), rand.New(rand.NewPCG(1, 2))
	traffic := f.sampler.Traffic
	var waiting []*http.Request
	step := func(arrivals int) verdict {
		now = now.Add(interval)
		for range arrivals {
			waiting = append(waiting, &http.Request{})
			traffic.begin(waiting[len(waiting)-1], now)
		}
		for i := 0; len(waiting) > 0 && (i < 20 || now.Sub(traffic.open[waiting[0]]) > 10*time.Second); i++ {
			how := outcome.Abandoned
			if i < 20 {
				how = outcome.Answered
			}
			traffic.end(waiting[0], how, now)
			waiting = waiting[1:]
		}
		return f.sampler.sample(now).Verdict
	}
	states := map[string]bool{}
	for range 20 {
		arrivals := 30 + random.IntN(220)
		for range 30 {
			states[step(arrivals).State] = true
		}
	}
	assert.True(t, states["stuck"] && states["growing"])
	assert.False(t, states["draining"])

	for range window {
		step(0)
	}
	assert.Equal(t, "draining", step(0).State, "once arrivals stop")
}

// In each interval about 10 bookings come, give or take 3, and a steady number go.
func TestATrendIsToldFromChance(t *testing.T) {
	for want, finished := range map[trend]float64{growing: 7, stuck: 10, draining: 13} {
		var b backlog
		now, seen := flow{at: time.Now(), in: 1e6}, map[trend]int{}
		for range 10_000 {
			now = flow{at: now.at.Add(interval), in: now.in + float64(7+rand.N(7)), finished: now.finished + finished}
			b.follow(now, 100)
			seen[b.trend]++
		}
		assert.Greater(t, seen[want], 9000, "%v", seen)
	}
}
