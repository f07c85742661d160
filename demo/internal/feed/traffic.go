package feed

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/felixge/httpsnoop"
)

const (
	// overdue is how long a request or a job may take before it counts as backlog.
	overdue = 1500 * time.Millisecond
	// maxAges bounds the answers kept between two samples for their percentiles.
	maxAges = 1024
)

// Traffic counts requests from outside admission, so that its figures mean the same when admission is off.
// The zero value is ready to use.
type Traffic struct {
	mu       sync.Mutex
	totals   totals
	open     map[*http.Request]time.Time
	ages     []time.Duration
	answered int // since ages was last taken
}

type totals struct{ arrived, completed, refused, failed, cancelled uint64 }

// Middleware counts the requests to next.
func (t *Traffic) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.begin(r)
		status := http.StatusInternalServerError // If next panics.
		defer func() { t.end(r, status) }()
		status = httpsnoop.CaptureMetrics(next, w, r).Code
	})
}

func (t *Traffic) begin(r *http.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[*http.Request]time.Time{}
	}
	t.open[r] = time.Now()
	t.totals.arrived++
}

func (t *Traffic) end(r *http.Request, status int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	age := time.Since(t.open[r])
	delete(t.open, r)
	switch {
	case status == http.StatusTooManyRequests:
		t.totals.refused++
	case r.Context().Err() != nil:
		t.totals.cancelled++
	case status >= http.StatusInternalServerError:
		t.totals.failed++
	default:
		t.totals.completed++
		t.answered++
		if len(t.ages) < maxAges {
			t.ages = append(t.ages, age)
		} else if i := rand.N(t.answered); i < maxAges { // Reservoir sampling.
			t.ages[i] = age
		}
	}
}

// take returns the totals, the number of overdue requests, and the ages of those completed since the last take.
func (t *Traffic) take(now time.Time) (all totals, late int, ages []time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, began := range t.open {
		if now.Sub(began) > overdue {
			late++
		}
	}
	ages = slices.Clone(t.ages)
	t.ages, t.answered = t.ages[:0], 0
	return t.totals, late, ages
}
