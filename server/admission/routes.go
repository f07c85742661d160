package admission

import (
	"slices"

	"github.com/flyball/flyball/server/internal/capacity"
)

const (
	// The table follows buckets × ways routes at a time, in about a megabyte.
	buckets, ways = 128, 4
	// mostBusy is how many routes can be busy at once, and so how many labels the metrics can have.
	mostBusy = 64

	// A route is busy from busyShare of arrivals, once it has had busyArrivals; or with busyInFlight requests in flight,
	// if those are most of the rare routes'. It is rare again under a quarter of that share.
	busyShare, busyArrivals, busyInFlight = 1.0 / 8, 16, 8
	// agingArrivals is the count at which all counts are halved.
	agingArrivals = 8192

	otherRoutes = "(other)"
)

// routes is a table of fixed size, whatever paths clients send. Each busy route is judged by itself. The rare ones
// are judged as one, since together they may overload a resource that none of them would alone.
type routes struct {
	table    [buckets][ways]*route
	other    *route
	busy     []*route // other is the first
	arrivals float64
}

func newRoutes() *routes {
	other := &route{hash: 1, name: otherRoutes, busy: true}
	return &routes{other: other, busy: []*route{other}}
}

// enter counts an arrival and returns its routing, which it must release.
func (t *routes) enter(now seconds, key routeKey) routing {
	if t.arrivals++; t.arrivals >= agingArrivals {
		t.age()
	}
	r := t.find(now, key.hash)
	if r != nil {
		r.users++
		if r.arrivals++; r.name == "" && r.arrivals >= 2 {
			r.name = key.name()
		}
		switch {
		case r.busy || t.other.state() != Free:
		case r.arrivals >= max(busyArrivals, busyShare*t.arrivals):
			if t.promote(r) {
				t.other.detector.Forget() // What was usual there was this route's.
			}
		case r.detector.InFlight() >= busyInFlight && 2*r.detector.InFlight() > t.other.detector.InFlight():
			t.promote(r)
		}
		if r.busy {
			return routing{route: r}
		}
	}
	t.other.users++
	return routing{route: t.other, rare: r}
}

// find returns a route's entry. In a full bucket a newcomer wears down the idle entry with the fewest arrivals, and
// takes its place at none, so a flood of paths that each come once cannot push out a route that keeps coming.
func (t *routes) find(now seconds, hash uint64) *route {
	var weakest *route
	bucket := &t.table[hash%buckets]
	for i, r := range bucket {
		switch {
		case r == nil:
			bucket[i] = &route{hash: hash, levelOn: now}
			return bucket[i]
		case r.hash == hash:
			return r
		case r.users == 0 && !r.busy && (weakest == nil || r.arrivals < weakest.arrivals):
			weakest = r
		}
	}
	if weakest == nil {
		return nil
	}
	if weakest.arrivals--; weakest.arrivals > 0 {
		return nil
	}
	weakest.detector.Reset()
	*weakest = route{hash: hash, levelOn: now, detector: weakest.detector}
	return weakest
}

// promote makes a rare route busy, if it is more than a passing path and there is room.
func (t *routes) promote(r *route) bool {
	if r.name == "" || r.arrivals < busyInFlight/2 || len(t.busy) > mostBusy {
		return false
	}
	// Names are cut short, and two series with the same labels would fail a whole scrape.
	for slices.ContainsFunc(t.busy, func(other *route) bool { return other.name == r.name }) {
		r.name += "'"
	}
	r.busy, t.busy = true, append(t.busy, r)
	t.other.withPeer = capacity.Correlation{} // Its latency without this route is a step, which would pass for a slope.
	return true
}

func (t *routes) age() {
	t.arrivals /= 2
	for r := range t.all {
		r.arrivals /= 2
	}
	if t.other.state() != Free {
		return
	}
	t.busy = slices.DeleteFunc(t.busy, func(r *route) bool {
		r.busy = r == t.other || r.arrivals >= busyShare/4*t.arrivals || r.state() != Free || r.inFlight >= busyInFlight/4
		return !r.busy
	})
}

func (t *routes) all(yield func(*route) bool) {
	for i := range t.table {
		for _, r := range t.table[i] {
			if r != nil && !yield(r) {
				return
			}
		}
	}
}
