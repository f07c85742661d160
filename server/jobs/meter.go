package jobs

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flyball/flyball/server/admission"
)

const (
	// rateWindow is long enough to smooth a lumpy load and short enough for a live chart.
	rateWindow = 5 * time.Second
	// maxAges is enough samples for a 99th percentile.
	maxAges = 1024
)

// size is what counts against the bounds.
type size struct{ jobs, bytes, keys, dead, deadBytes int64 }

// reading is the broker's state, and this process's counters just before it was asked.
type reading struct {
	size
	at, oldest              time.Time
	in, out                 uint64
	accepted, acceptedBytes uint64
	busy                    time.Duration
}

type ageSample struct {
	at  time.Time
	age time.Duration
}

// meter turns counts and the broker's readings into Stats.
type meter struct {
	accepted, acceptedBytes, repeated, refused, done, retries, deadLettered atomic.Uint64
	inFlight                                                                atomic.Int64
	brokerUp                                                                atomic.Bool

	mu       sync.Mutex
	readings []reading // those of the last rateWindow, and at least one once Open has returned
	ages     [maxAges]ageSample
	starts   int
	busy     time.Duration // workers' time on jobs, up to busyAt
	busyAt   time.Time
	occupied int
}

func (m *meter) accept(bytes int) {
	m.accepted.Add(1)
	m.acceptedBytes.Add(uint64(bytes))
}

func (m *meter) start(now time.Time, age time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ages[m.starts%maxAges] = ageSample{now, max(age, 0)}
	m.starts++
}

// occupy notes that workers have taken up (or, if negative, put down) a job.
func (m *meter) occupy(now time.Time, workers int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.busy, m.busyAt = m.busyUntil(now), now
	m.occupied += workers
}

func (m *meter) busyUntil(now time.Time) time.Duration {
	return m.busy + time.Duration(m.occupied)*now.Sub(m.busyAt)
}

func (m *meter) record(r reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.busy = m.busyUntil(r.at)
	m.readings = append(m.readings, r)
	for len(m.readings) > 2 && r.at.Sub(m.readings[0].at) > rateWindow {
		m.readings = m.readings[1:]
	}
	m.brokerUp.Store(true)
}

// window returns the readings at both ends of the rate window.
func (m *meter) window() (first, last reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.readings[0], m.readings[len(m.readings)-1]
}

// size is the last reading plus what this process has accepted since.
func (m *meter) size() size {
	_, last := m.window()
	last.jobs += int64(m.accepted.Load() - last.accepted)
	last.bytes += int64(m.acceptedBytes.Load() - last.acceptedBytes)
	return last.size
}

func (m *meter) outRate() float64 {
	first, last := m.window()
	return perSecond(float64(last.out)-float64(first.out), last.at.Sub(first.at))
}

func perSecond(amount float64, span time.Duration) float64 {
	if span <= 0 || amount <= 0 {
		return 0
	}
	return amount / span.Seconds()
}

func (m *meter) stats(now time.Time, c *Config) Stats {
	first, last := m.window()
	span := last.at.Sub(first.at)
	share := func(used, bound int64) float64 { return min(float64(used)/float64(bound), 1) }
	s := Stats{
		In: last.in, Out: last.out, Depth: last.jobs, Bytes: last.bytes, Dead: last.dead, Keys: last.keys,
		InRate: perSecond(float64(last.in)-float64(first.in), span), OutRate: m.outRate(),
		Fill: max(share(last.jobs, c.MaxJobs), share(last.bytes, c.MaxBytes), share(last.keys+last.jobs, c.MaxKeys),
			share(last.dead, c.MaxDead), share(last.deadBytes, c.MaxBytes)),
		BrokerUp: m.brokerUp.Load(),
		Accepted: m.accepted.Load(), Repeated: m.repeated.Load(), Refused: m.refused.Load(), Done: m.done.Load(),
		Retries: m.retries.Load(), DeadLettered: m.deadLettered.Load(), InFlight: int(m.inFlight.Load()),
		WorkerUse: min(perSecond((last.busy-first.busy).Seconds(), span)/float64(c.Workers), 1),
	}
	if s.Depth > 0 {
		s.Oldest = max(now.Sub(last.oldest), 0)
	}
	// Jobs that are running, or came in a moment ago, are not a backlog: a healthy queue always holds a few.
	if backlog := s.Depth - int64(s.InFlight); backlog > 0 && last.at.Sub(last.oldest) > measureInterval {
		s.Drain = Forever
		if spare := s.OutRate - s.InRate; spare > 0 && float64(backlog)/spare < Forever.Seconds() {
			s.Drain = time.Duration(float64(backlog) / spare * float64(time.Second))
		}
	}
	if ages := m.recentAges(now); len(ages) > 0 {
		slices.Sort(ages)
		s.Age = admission.Percentiles{P50: ages[len(ages)/2], P90: ages[len(ages)*90/100], P99: ages[len(ages)*99/100]}
	} else if s.Depth > int64(s.InFlight) {
		s.Age = admission.Percentiles{P50: s.Oldest, P90: s.Oldest, P99: s.Oldest}
	}
	return s
}

func (m *meter) recentAges(now time.Time) (ages []time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, sample := range m.ages[:min(m.starts, maxAges)] {
		if now.Sub(sample.at) <= rateWindow {
			ages = append(ages, sample.age)
		}
	}
	return ages
}
