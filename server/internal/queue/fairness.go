package queue

import (
	"math"
	"math/rand/v2"
)

const (
	sketchWidth = 4096
	// fairLoad is the part of capacity given out in equal shares. Under 1, so that requests within a share find a
	// short queue; the rest goes to whoever asks.
	fairLoad = 0.8
)

// usage is where a request lies in its client's share of the server.
type usage uint8

const (
	beyondShare usage = iota
	// withinShare is a request, chosen at random, that makes up the share of a client who asks for more.
	withinShare
	// underShare is any request of a client who asks for less than its share, or has no key.
	underShare

	usages = 3
)

// fairness tells requests within their client's max-min share of the server from those beyond it, in the manner of
// core-stateless fair queueing. Clients' rates are kept in a count-min sketch: 64 KiB for any number of clients.
type fairness struct {
	sketch *[2][sketchWidth]float64
	// weight is what a request adds to the sketch. It grows with time, which ages all counts without touching them.
	weight float64
	share  float64 // of capacity, for one client
	whole  float64 // requests that the server finishes in one horizon
}

// count takes a request by the hash of its client's key, and returns its usage.
func (f *fairness) count(hash uint64, cost float64) usage {
	if f.sketch == nil {
		f.sketch, f.weight, f.share = new([2][sketchWidth]float64), 1, 1
	}
	a, b := &f.sketch[0][hash%sketchWidth], &f.sketch[1][(hash>>32)%sketchWidth]
	count := min(*a, *b) + cost*f.weight
	*a, *b = max(*a, count), max(*b, count)
	allowed := f.share * f.whole * f.weight
	if count > allowed && rand.Float64()*count > allowed {
		return beyondShare
	}
	f.share *= 1 - min(cost/f.whole, 0.5)
	if count > allowed {
		return withinShare
	}
	return underShare
}

// overrun is told that requests of this usage have outrun the server.
func (f *fairness) overrun(u usage) {
	if u == underShare {
		f.share *= 0.9
	}
}

// review ages the counts. The share grows here and shrinks with each request inside it, and so settles where those
// requests are fairLoad of the rate.
func (f *fairness) review(elapsed, horizon seconds, rate float64) {
	f.whole = max(8, rate*horizon)
	if f.sketch == nil {
		return
	}
	horizons := min(elapsed/horizon, 50)
	f.share = min(1, max(f.share, 1e-3/f.whole)*math.Exp(fairLoad*horizons))
	if f.weight *= math.Exp(horizons); f.weight > 1e100 {
		for row := range f.sketch {
			for i := range f.sketch[row] {
				f.sketch[row][i] /= f.weight
			}
		}
		f.weight = 1
	}
}
