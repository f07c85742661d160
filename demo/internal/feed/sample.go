package feed

import (
	"math"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/flyball/flyball/demo/internal/database"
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
	Jobs          func() jobs.Stats
	// Lab returns the lab's state, or nil if it is off.
	Lab func() any
}

// sample is one event. web/feed.ts declares the same shape. Rates are per second, and shares run from 0 to 1.
type sample struct {
	Time     int64 `json:"time"` // milliseconds since the epoch
	Requests struct {
		Arrivals      float64 `json:"arrivals"`
		Completions   float64 `json:"completions"`
		Refusals      float64 `json:"refusals"`
		Failures      float64 `json:"failures"`
		Cancellations float64 `json:"cancellations"`
		Overdue       int     `json:"overdue"`
		AgeMs         *ages   `json:"ageMs"`
	} `json:"requests"`
	Admission struct {
		Limit    int `json:"limit"`
		InFlight int `json:"inFlight"`
		Queued   int `json:"queued"`
	} `json:"admission"`
	Jobs struct {
		Arrivals    float64 `json:"arrivals"`
		Completions float64 `json:"completions"`
		Retries     float64 `json:"retries"`
		Waiting     int64   `json:"waiting"`
		Overdue     int64   `json:"overdue"`
		Dead        int64   `json:"dead"`
		Paused      bool    `json:"paused"`
		AgeMs       *ages   `json:"ageMs"`
	} `json:"jobs"`
	Use struct {
		Cities  float64 `json:"cities"`
		Store   float64 `json:"store"`
		Workers float64 `json:"workers"`
	} `json:"use"`
	HeapMiB float64 `json:"heapMiB"`
	Verdict verdict `json:"verdict"`
	Lab     any     `json:"lab"`
}

type ages struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
}

// reading holds the counters that rates are worked out from.
type reading struct {
	at            time.Time
	requests      totals
	ages          []time.Duration
	jobs          jobs.Stats
	cities, store time.Duration
	backlog       float64
}

type sampler struct {
	Sources
	recent []reading
}

func (m *sampler) sample(now time.Time) (s sample) {
	last := reading{at: now, jobs: m.Jobs()}
	var searching int
	searching, last.cities = m.Cities.Use()
	_, last.store = m.Store.Use()
	last.requests, s.Requests.Overdue, last.ages = m.Traffic.take(now)
	if last.jobs.Oldest > overdue {
		s.Jobs.Overdue = last.jobs.Depth
	}
	last.backlog = float64(s.Requests.Overdue) + float64(s.Jobs.Overdue)
	m.recent = append(m.recent[max(0, len(m.recent)-window):], last)
	first := m.recent[0]
	span := max(now.Sub(first.at), Interval)
	rate := func(from, to uint64) float64 { return round(float64(max(from, to)-from) / span.Seconds()) }
	share := func(busy time.Duration) float64 {
		return round(min(1, busy.Seconds()/span.Seconds()/database.Connections))
	}

	s.Time = now.UnixMilli()
	s.Requests.Arrivals = rate(first.requests.arrived, last.requests.arrived)
	s.Requests.Completions = rate(first.requests.completed, last.requests.completed)
	s.Requests.Refusals = rate(first.requests.refused, last.requests.refused)
	s.Requests.Failures = rate(first.requests.failed, last.requests.failed)
	s.Requests.Cancellations = rate(first.requests.cancelled, last.requests.cancelled)
	s.Requests.AgeMs = m.requestAges()

	limiter, all := m.Limiter.Stats(), last.requests
	s.Admission.Limit = 2 * database.Connections // The pools are all that holds requests back, until a route is limited.
	for _, route := range limiter.Routes {
		s.Admission.Limit = max(s.Admission.Limit, 2*database.Connections+route.Limit)
	}
	// A request gives its slot back while it is with a pool, so the limiter's own counts would leave those out.
	s.Admission.InFlight = limiter.InFlight + searching + m.Store.Bulkhead.Stats().InFlight
	s.Admission.Queued = max(0, int(all.arrived-all.completed-all.refused-all.failed-all.cancelled)-s.Admission.InFlight)

	s.Jobs.Arrivals = rate(first.jobs.In, last.jobs.In)
	s.Jobs.Completions = rate(first.jobs.Out, last.jobs.Out)
	s.Jobs.Retries = rate(first.jobs.Retries, last.jobs.Retries)
	s.Jobs.Waiting, s.Jobs.Dead, s.Jobs.Paused = last.jobs.Depth, last.jobs.Dead, last.jobs.Paused
	if age := last.jobs.Age; age.P99 > 0 {
		s.Jobs.AgeMs = &ages{ms(age.P50), ms(age.P90), ms(age.P99)}
	}

	s.Use.Cities, s.Use.Store = share(last.cities-first.cities), share(last.store-first.store)
	s.Use.Workers = round(last.jobs.WorkerUse)
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	s.HeapMiB = round(float64(heap[0].Value.Uint64()) / (1 << 20))
	s.Verdict = judge(&s, (last.backlog-first.backlog)/span.Seconds())
	s.Lab = m.Lab()
	return s
}

func (m *sampler) requestAges() *ages {
	var all []time.Duration
	for _, r := range m.recent[1:] {
		all = append(all, r.ages...)
	}
	if len(all) == 0 {
		return nil
	}
	slices.Sort(all)
	return &ages{ms(all[len(all)*50/100]), ms(all[len(all)*90/100]), ms(all[len(all)*99/100])}
}

func ms(d time.Duration) float64 { return round(d.Seconds() * 1000) }

func round(x float64) float64 { return math.Round(x*100) / 100 }
