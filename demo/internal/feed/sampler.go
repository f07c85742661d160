package feed

import (
	"cmp"
	"math"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/flyball/flyball/demo/internal/database"
	"github.com/flyball/flyball/demo/internal/outcome"
	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/server/jobs"
)

// window is how many intervals a rate covers: enough to steady a line, and few enough to show a change at once.
const window = 4

// Sources is what the feed reports on.
type Sources struct {
	Traffic *Traffic
	Limiter *admission.Limiter
	// Cities and Store are the pools for searches and for writes.
	Cities, Store *database.Pool
	Faults        *database.Faults
	Jobs          func() jobs.Stats
	// Lab returns the lab's state, or nil if it is off.
	Lab func() any
}

// reading holds the counters that rates are worked out from.
type reading struct {
	at       time.Time
	requests requestCounts
	jobs     jobs.Stats
	// searching is how many turns at the search pool are held, and cities and store how long each pool's have been.
	searching     int
	cities, store time.Duration
}

// sampler turns readings of its sources into samples.
type sampler struct {
	Sources
	startedMs          int64
	recent             []reading
	requests, bookings backlog
}

func (m *sampler) sample(now time.Time) (s sample) {
	next := reading{at: now, requests: m.Traffic.take(now), jobs: m.Jobs()}
	next.searching, next.cities = m.Cities.Use()
	_, next.store = m.Store.Use()
	m.recent = append(m.recent[max(0, len(m.recent)-window):], next)
	m.startedMs = cmp.Or(m.startedMs, now.UnixMilli())
	s.Time, s.Started, s.DatabaseDown = now.UnixMilli(), m.startedMs, m.Faults.Stopped.Load()
	m.sampleRequests(&s)
	m.sampleAdmission(&s)
	m.sampleBookings(&s)
	m.sampleResources(&s)
	s.Verdict = judge(&s, now, &m.requests, &m.bookings)
	s.Lab = m.Lab()
	return s
}

func (m *sampler) last() reading { return m.recent[len(m.recent)-1] }

// rate is how fast a counter has risen over the window.
func (m *sampler) rate(counter func(reading) uint64) float64 {
	first, last := m.recent[0], m.last()
	return round(max(0, float64(counter(last))-float64(counter(first))) / max(last.at.Sub(first.at), interval).Seconds())
}

func (m *sampler) sampleRequests(s *sample) {
	ending := func(how outcome.Outcome) float64 {
		return m.rate(func(r reading) uint64 { return r.requests.ended[how] })
	}
	now := m.last().requests
	s.Requests.Arrivals = m.rate(func(r reading) uint64 { return r.requests.arrived })
	s.Requests.Completions, s.Requests.Refusals = ending(outcome.Answered), ending(outcome.Refused)
	s.Requests.Failures, s.Requests.Cancellations = ending(outcome.Failed), ending(outcome.Abandoned)
	s.Requests.Overdue = now.overdue
	m.requests.follow(flow{
		at:       m.last().at,
		in:       float64(now.arrived - now.ended[outcome.Refused]),
		finished: float64(now.ended[outcome.Answered]),
		dropped:  float64(now.ended[outcome.Failed] + now.ended[outcome.Abandoned]),
	}, now.overdue)

	var all []time.Duration
	for _, r := range m.recent[1:] {
		all = append(all, r.requests.ages...)
	}
	if slices.Sort(all); len(all) > 0 {
		s.Requests.AgeMs = &ages{ms(all[len(all)*50/100]), ms(all[len(all)*90/100]), ms(all[len(all)*99/100])}
	}
}

func (m *sampler) sampleAdmission(s *sample) {
	const connections = 2 * database.Connections
	limiter := m.Limiter.Stats()
	s.Admission.Limit = connections // The pools are all that holds requests back, until a route is limited.
	for _, route := range limiter.Routes {
		s.Admission.Limit = max(s.Admission.Limit, connections+route.Limit)
	}
	// A request gives its slot back while it is with a pool, so the limiter's own counts would leave those out.
	s.Admission.InFlight = limiter.InFlight + m.last().searching + m.Store.Bulkhead.Stats().InFlight
	s.Admission.Queued = max(0, m.last().requests.open-s.Admission.InFlight)
	s.Admission.Level = round(m.Cities.Bulkhead.Stats().Level)
}

func (m *sampler) sampleBookings(s *sample) {
	now := m.last().jobs
	s.BrokerDown = !now.BrokerUp
	s.Jobs.Arrivals = m.rate(func(r reading) uint64 { return r.jobs.In })
	s.Jobs.Completions = m.rate(func(r reading) uint64 { return r.jobs.Out })
	s.Jobs.Retries = m.rate(func(r reading) uint64 { return r.jobs.Retries })
	s.Jobs.Waiting, s.Jobs.Dead, s.Jobs.Paused = now.Depth, now.Dead, now.Paused
	if now.Oldest > overdue {
		s.Jobs.Overdue = int(now.Depth)
	}
	m.bookings.follow(flow{at: m.last().at, in: float64(now.In), finished: float64(now.Out)}, s.Jobs.Overdue)
	if now.Age.P99 > 0 {
		s.Jobs.AgeMs = &ages{ms(now.Age.P50), ms(now.Age.P90), ms(now.Age.P99)}
	}
}

func (m *sampler) sampleResources(s *sample) {
	share := func(busy func(reading) uint64) float64 {
		return round(min(1, m.rate(busy)/float64(database.Connections*time.Second)))
	}
	s.Use.Cities = share(func(r reading) uint64 { return uint64(r.cities) })
	s.Use.Store = share(func(r reading) uint64 { return uint64(r.store) })
	s.Use.Workers = round(m.last().jobs.WorkerUse)
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	s.HeapMiB = round(float64(heap[0].Value.Uint64()) / (1 << 20))
}

func ms(d time.Duration) float64 { return round(d.Seconds() * 1000) }

func round(x float64) float64 { return math.Round(x*100) / 100 }
