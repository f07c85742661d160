package queue_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/server/internal/queue"
)

// play serves 100 requests a second from behind a learned limit, and returns the longest wait and how many were
// refused. arrivals says how many come in each 10 ms.
func play(ticks int, arrivals func(tick int) int) (longest float64, refused int) {
	q := queue.New(0, func(float64, int, queue.Cause) { refused++ })
	for tick := range ticks {
		now := float64(tick) / 100
		q.Review(now, 0.01, queue.Service{Limit: 4, Rate: 100, Latency: 0.04, Burstiness: 1.25, Measured: true, Learned: true, Settled: true})
		for range arrivals(tick) {
			if class := q.Classify(1, 0, 1); q.Screen(now, class, math.Inf(1), false) != 0 {
				refused++
			} else {
				q.Push(&queue.Waiter[int]{Class: class, Since: now, Deadline: math.Inf(1)})
			}
		}
		if w := q.Pop(now); w != nil {
			longest = max(longest, now-w.Since)
		}
	}
	return longest, refused
}

func TestAQueueThatIsDeepButSteadyKeepsItsOrder(t *testing.T) {
	longest, refused := play(1000, func(tick int) int {
		if tick == 100 {
			return 40
		}
		return 1
	})
	assert.Less(t, longest, 1.0)
	assert.Zero(t, refused)
}

func TestABacklogThatIsClearingIsServed(t *testing.T) {
	longest, refused := play(1500, func(tick int) int {
		if tick == 0 {
			return 800
		}
		return 0
	})
	assert.InDelta(t, 8, longest, 0.1)
	assert.Zero(t, refused)
}

func TestALastingExcessIsRefusedAndTheRestHardlyWait(t *testing.T) {
	longest, refused := play(2000, func(int) int { return 3 })
	assert.Less(t, longest, 1.0)
	assert.InDelta(t, 4000, refused, 20)
}
