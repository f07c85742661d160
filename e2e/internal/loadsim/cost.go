package loadsim

import (
	"math"
	"math/rand/v2"
)

// Cost draws one request's service time, as a multiple of the mean.
type Cost func(*rand.Rand) float64

// Lognormal has the given standard deviation of the logarithm. At 0.5 the 99th percentile is 2.8 times the mean.
func Lognormal(sigma float64) Cost {
	return func(r *rand.Rand) float64 { return math.Exp(sigma*r.NormFloat64() - sigma*sigma/2) }
}

// Exponential is the cost of queueing theory's textbook server.
func Exponential(r *rand.Rand) float64 { return r.ExpFloat64() }

// Mixed makes a share of the requests dearer by a factor. Both kinds vary as Lognormal(0.5).
func Mixed(share, factor float64) Cost {
	spread, cheap := Lognormal(0.5), 1/(1-share+share*factor)
	return func(r *rand.Rand) float64 {
		if r.Float64() < share {
			return factor * cheap * spread(r)
		}
		return cheap * spread(r)
	}
}

// Uniform lies within the given share of the mean, on either side.
func Uniform(share float64) Cost {
	return func(r *rand.Rand) float64 { return 1 + share*(2*r.Float64()-1) }
}
