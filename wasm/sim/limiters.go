package sim

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Quota is what a limiter would announce.
type Quota struct{ Limit, Remaining, ResetMs float64 }

// Limiter is a server's rule for refusing requests.
type Limiter interface {
	// Wait is the time until a request would be taken: 0 for now.
	Wait(now Millis) Millis
	// Charge counts a request, taken or not, and returns how long the server holds it.
	Charge(now Millis, taken bool) Millis
	Quotas(now Millis) []Quota
}

// epsilonMs carries a computed wait past rounding.
const epsilonMs = 1e-4

// Window is a fixed window. It starts at its first request, as in express-rate-limit, or else OnClock.
type Window struct {
	Limit, Ms, PhaseMs float64
	OnClock            bool
	used, endsAt       float64
}

func (l *Window) Wait(now Millis) Millis {
	if now < l.endsAt && l.used >= l.Limit {
		return l.endsAt - now
	}
	return 0
}

func (l *Window) Charge(now Millis, taken bool) Millis {
	if now >= l.endsAt {
		if l.used, l.endsAt = 0, now+l.Ms; l.OnClock {
			l.endsAt = (math.Floor((now+l.PhaseMs)/l.Ms)+1)*l.Ms - l.PhaseMs
		}
	}
	if taken {
		l.used++
	}
	return 0
}

func (l *Window) Quotas(now Millis) []Quota {
	return []Quota{{l.Limit, max(l.Limit-l.used, 0), l.endsAt - now}}
}

// Log is a sliding window that keeps the time of each request.
type Log struct {
	Limit, Ms     float64
	CountsRefused bool
	times         []Millis
}

func (l *Log) Wait(now Millis) Millis {
	for len(l.times) > 0 && l.times[0]+l.Ms <= now {
		l.times = l.times[1:]
	}
	if over := len(l.times) - int(l.Limit); over >= 0 {
		return l.times[over] + l.Ms - now
	}
	return 0
}

func (l *Log) Charge(now Millis, taken bool) Millis {
	if taken || l.CountsRefused {
		l.times = append(l.times, now)
	}
	return 0
}

func (l *Log) Quotas(now Millis) []Quota {
	resetMs := l.Wait(now)
	if resetMs == 0 && len(l.times) > 0 {
		resetMs = l.times[0] + l.Ms - now
	}
	return []Quota{{l.Limit, max(l.Limit-float64(len(l.times)), 0), resetMs}}
}

// Counter is a sliding window that weighs the last fixed one by how much of it is still in view, as Cloudflare's does.
type Counter struct {
	Limit, Ms, PhaseMs       float64
	CountsRefused            bool
	index, previous, current float64
}

// roll returns how far through its fixed window the time is.
func (l *Counter) roll(now Millis) float64 {
	at := (now + l.PhaseMs) / l.Ms
	if index := math.Floor(at); index == l.index+1 {
		l.index, l.previous, l.current = index, l.current, 0
	} else if index > l.index {
		l.index, l.previous, l.current = index, 0, 0
	}
	return at - l.index
}

func (l *Counter) Wait(now Millis) Millis {
	switch through := l.roll(now); {
	case l.previous*(1-through)+l.current < l.Limit:
		return 0
	case l.current < l.Limit:
		return (1-(l.Limit-l.current)/l.previous-through)*l.Ms + epsilonMs
	default:
		return (2-l.Limit/l.current-through)*l.Ms + epsilonMs
	}
}

func (l *Counter) Charge(now Millis, taken bool) Millis {
	if l.roll(now); taken || l.CountsRefused {
		l.current++
	}
	return 0
}

func (l *Counter) Quotas(now Millis) []Quota {
	left := 1 - l.roll(now)
	return []Quota{{l.Limit, max(l.Limit-math.Floor(l.previous*left)-l.current, 0), left * l.Ms}}
}

// Bucket is a token bucket, whose reset is when it is full again. With a Burst of 1 it is nginx's limit_req, and
// with Delays, limit_req with a burst and without nodelay.
type Bucket struct {
	PerSecond, Burst float64
	Delays           bool
	fullAt           Millis
}

func (l *Bucket) Wait(now Millis) Millis { return max(0, l.fullAt-(l.Burst-1)*1000/l.PerSecond-now) }

func (l *Bucket) Charge(now Millis, taken bool) (heldMs Millis) {
	if !taken {
		return 0
	}
	if l.Delays {
		heldMs = max(0, l.fullAt-now)
	}
	l.fullAt = max(l.fullAt, now) + 1000/l.PerSecond
	return heldMs
}

func (l *Bucket) Quotas(now Millis) []Quota {
	fullInMs := max(0, l.fullAt-now)
	return []Quota{{l.Burst, max(0, math.Floor(l.Burst-fullInMs*l.PerSecond/1000+1e-9)), fullInMs}}
}

// Ban refuses everything for Ms once its limiter has refused Strikes requests within a minute.
type Ban struct {
	Limiter
	Strikes int
	Ms      Millis
	until   Millis
	refused []Millis
}

func (l *Ban) Wait(now Millis) Millis { return max(l.until-now, l.Limiter.Wait(now)) }

func (l *Ban) Charge(now Millis, taken bool) Millis {
	if !taken && now >= l.until {
		l.refused = slices.DeleteFunc(append(l.refused, now), func(at Millis) bool { return at < now-60_000 })
		if len(l.refused) >= l.Strikes {
			l.until, l.refused = now+l.Ms, nil
		}
	}
	return l.Limiter.Charge(now, taken)
}

func (l *Ban) Quotas(now Millis) []Quota {
	quotas := l.Limiter.Quotas(now)
	if now < l.until {
		quotas[0].Remaining, quotas[0].ResetMs = 0, l.until-now
	}
	return quotas
}

// Both takes a request only if each of two limiters would.
type Both [2]Limiter

func (l Both) Wait(now Millis) Millis { return max(l[0].Wait(now), l[1].Wait(now)) }
func (l Both) Charge(now Millis, taken bool) Millis {
	return l[0].Charge(now, taken) + l[1].Charge(now, taken)
}
func (l Both) Quotas(now Millis) []Quota { return append(l[0].Quotas(now), l[1].Quotas(now)...) }

// shared lets another consumer, who does not retry, in first at random times.
type shared struct {
	Limiter
	gapMs, nextAt Millis
	random        *rand.Rand
}

func (l *shared) Wait(now Millis) Millis {
	for ; l.nextAt <= now; l.nextAt += l.random.ExpFloat64() * l.gapMs {
		l.Charge(l.nextAt, l.Limiter.Wait(l.nextAt) == 0)
	}
	return l.Limiter.Wait(now)
}

// changing is one limiter until a time, and then another.
type changing struct {
	before, after Limiter
	at            Millis
}

func (l *changing) in(now Millis) Limiter {
	if now < l.at {
		return l.before
	}
	return l.after
}

func (l *changing) Wait(now Millis) Millis               { return l.in(now).Wait(now) }
func (l *changing) Charge(now Millis, taken bool) Millis { return l.in(now).Charge(now, taken) }
func (l *changing) Quotas(now Millis) []Quota            { return l.in(now).Quotas(now) }

// Connections refuses past Limit requests at once, each of which takes about WorkMs.
type Connections struct {
	Limit, WorkMs float64
	Random        *rand.Rand
	ends          []Millis
}

func (l *Connections) Wait(now Millis) Millis {
	l.ends = slices.DeleteFunc(l.ends, func(at Millis) bool { return at <= now })
	if float64(len(l.ends)) < l.Limit {
		return 0
	}
	return slices.Min(l.ends) - now
}

func (l *Connections) Charge(now Millis, taken bool) (heldMs Millis) {
	if taken {
		heldMs = l.WorkMs * (0.5 + l.Random.Float64())
		l.ends = append(l.ends, now+heldMs)
	}
	return heldMs
}

func (l *Connections) Quotas(Millis) []Quota { return nil }
