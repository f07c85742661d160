package feed

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/felixge/httpsnoop"

	"github.com/flyball/flyball/demo/internal/outcome"
)

// maxAges bounds the answers kept between two samples for their percentiles.
const maxAges = 1024

// Traffic counts requests from outside admission, so that its figures mean the same when admission is off.
type Traffic struct {
	mu       sync.Mutex
	arrived  uint64
	ended    map[outcome.Outcome]uint64
	open     map[*http.Request]time.Time
	ages     []time.Duration
	answered int // since ages was last taken
}

// NewTraffic returns a Traffic that has seen no requests.
func NewTraffic() *Traffic {
	return &Traffic{ended: map[outcome.Outcome]uint64{}, open: map[*http.Request]time.Time{}}
}

// Middleware counts the requests to next.
func (t *Traffic) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.begin(r, time.Now())
		how := outcome.Failed // If next panics.
		defer func() { t.end(r, how, time.Now()) }()
		how = outcome.Of(httpsnoop.CaptureMetrics(next, w, r).Code)
		if how != outcome.Refused && r.Context().Err() != nil {
			how = outcome.Abandoned
		}
	})
}

// Ended returns how many requests have ended in this way.
func (t *Traffic) Ended(how outcome.Outcome) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ended[how]
}

func (t *Traffic) begin(r *http.Request, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[r] = now
	t.arrived++
}

func (t *Traffic) end(r *http.Request, how outcome.Outcome, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	age := now.Sub(t.open[r])
	delete(t.open, r)
	if t.ended[how]++; how != outcome.Answered {
		return
	}
	t.answered++
	if len(t.ages) < maxAges {
		t.ages = append(t.ages, age)
	} else if i := rand.N(t.answered); i < maxAges { // Reservoir sampling.
		t.ages[i] = age
	}
}

// requestCounts is Traffic at one moment.
type requestCounts struct {
	arrived       uint64
	ended         map[outcome.Outcome]uint64
	open, overdue int
	// ages are those of the requests answered since the last take.
	ages []time.Duration
}

func (t *Traffic) take(now time.Time) requestCounts {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := requestCounts{arrived: t.arrived, ended: maps.Clone(t.ended), open: len(t.open), ages: slices.Clone(t.ages)}
	for _, began := range t.open {
		if now.Sub(began) > overdue {
			counts.overdue++
		}
	}
	t.ages, t.answered = t.ages[:0], 0
	return counts
}
