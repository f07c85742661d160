package pressure

import (
	"runtime/metrics"
	"slices"
	"time"
)

// scheduler reads how long goroutines wait for a CPU, from the runtime's histogram of scheduling latency.
type scheduler struct {
	sample []metrics.Sample
	counts []uint64
	// The least of these medians is reported, so that one collection or one stall is not taken for overload.
	recent [3]time.Duration
}

func newScheduler() *scheduler {
	s := &scheduler{sample: []metrics.Sample{{Name: "/sched/latencies:seconds"}}}
	metrics.Read(s.sample)
	s.counts = slices.Clone(s.sample[0].Value.Float64Histogram().Counts)
	return s
}

func (s *scheduler) read() time.Duration {
	copy(s.recent[1:], s.recent[:])
	s.recent[0] = s.median()
	return slices.Min(s.recent[:])
}

// median is that of the waits since the last call.
func (s *scheduler) median() time.Duration {
	metrics.Read(s.sample)
	histogram := s.sample[0].Value.Float64Histogram()
	defer copy(s.counts, histogram.Counts)
	var total, seen uint64
	for i, count := range histogram.Counts {
		total += count - s.counts[i]
	}
	for i, count := range histogram.Counts {
		if seen += count - s.counts[i]; 2*seen > total {
			return time.Duration(max(0, histogram.Buckets[i]) * float64(time.Second))
		}
	}
	return 0
}
