package sim

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
)

// Limiters are the families of real limit, and Faults those that only look like one.
var (
	Limiters = []string{
		"fixed", "sliding-log", "sliding-counter", "bucket", "no-burst", "leaky-delay", "counts-refused",
		"penalty", "stacked", "concurrency", "replicas", "shared", "changing",
	}
	Faults = []string{"random", "broken"}
)

// Styles are what a server tells: its quota, only Retry-After, or nothing.
var Styles = []string{"quota", "retry-after", "nothing"}

// Cell is one job against one server.
type Cell struct {
	Family, Label, Style string
	Draw, Size           int
	LatencyMs, Jitter    float64
	// LongestWaitMs is the most that its limiter can make a client wait.
	LongestWaitMs Millis

	legacy   bool
	replicas int
	// limiter makes the server's, and oracle the one that bounds a client who knows everything. Both are nil for a fault.
	limiter, oracle func() Limiter
	// faultShare of requests are refused at random or, in the broken family, of calls always are.
	faultShare float64
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// shape is the sizes that a cell's limiter is made from.
type shape struct {
	perSecond, limit, windowMs, phaseMs float64
	onClock                             bool
	seed                                uint64
}

func (s shape) window(limit, ms float64) Limiter {
	return &Window{Limit: limit, Ms: ms, PhaseMs: s.phaseMs, OnClock: s.onClock}
}

func drawCell(family string, r *rand.Rand) Cell {
	c := Cell{
		Family: family, Size: pick(r, 50, 150, 500, 1500, 5000), LatencyMs: pick(r, 5., 20, 60, 150, 400), Jitter: pick(r, .1, .3, .6),
		legacy: r.IntN(2) == 0, replicas: 1,
	}
	s := shape{perSecond: pick(r, .2, .5, 1, 2, 5, 12, 30, 80, 200), windowMs: 1000 * pick(r, 1., 1, 5, 10, 15, 30, 60, 60, 60, 300, 900, 3600)}
	s.limit = max(1, math.Round(s.perSecond*s.windowMs/1000))
	s.phaseMs, s.onClock, s.seed = r.Float64()*s.windowMs, r.IntN(2) == 0, r.Uint64()
	c.Label, c.LongestWaitMs = fmt.Sprintf("%g/%gs", s.limit, s.windowMs/1000), s.windowMs
	switch family {
	case "random", "broken":
		c.faultShare = pick(r, .01, .03, .1, .2)
		c.Label, c.LongestWaitMs = fmt.Sprintf("%g%%", 100*c.faultShare), 1000
	case "penalty", "replicas", "shared", "changing":
		c.drawAround(s, r)
	default:
		c.drawPlain(s, r)
	}
	if c.oracle == nil {
		c.oracle = c.limiter
	}
	return c
}

func (c *Cell) labelBucket(s shape, burst float64) {
	c.Label, c.LongestWaitMs = fmt.Sprintf("%g/s burst %g", s.perSecond, burst), 1000/s.perSecond
}

func (c *Cell) drawPlain(s shape, r *rand.Rand) {
	counts := c.Family == "counts-refused"
	switch {
	case c.Family == "fixed":
		c.limiter = func() Limiter { return s.window(s.limit, s.windowMs) }
	case c.Family == "sliding-counter" || counts && s.onClock:
		c.Label += " counter"
		c.limiter = func() Limiter {
			return &Counter{Limit: s.limit, Ms: s.windowMs, PhaseMs: s.phaseMs, CountsRefused: counts}
		}
	case c.Family == "sliding-log" || counts:
		c.Label += " log"
		c.limiter = func() Limiter { return &Log{Limit: s.limit, Ms: s.windowMs, CountsRefused: counts} }
	case c.Family == "stacked":
		perSecond := pick(r, 2., 5, 10, 10, 20, 50)
		perMinute := perSecond * pick(r, 10., 30)
		c.Label, c.LongestWaitMs = fmt.Sprintf("%g/s and %g/min", perSecond, perMinute), 60_000
		c.limiter = func() Limiter { return Both{s.window(perSecond, 1000), s.window(perMinute, 60_000)} }
	case c.Family == "concurrency":
		most, workMs := pick(r, 1., 2, 3, 5, 10, 20), pick(r, 30., 200, 1000, 5000)
		c.Label, c.LongestWaitMs = fmt.Sprintf("%g at once, %g ms each", most, workMs), workMs
		c.limiter = func() Limiter {
			return &Connections{Limit: most, WorkMs: workMs, Random: rand.New(rand.NewPCG(s.seed, 2))}
		}
	default:
		burst := pick(r, 3., 10, 40, 100)
		if c.Family == "no-burst" {
			burst = 1
		}
		c.labelBucket(s, burst)
		c.limiter = func() Limiter {
			return &Bucket{PerSecond: s.perSecond, Burst: burst, Delays: c.Family == "leaky-delay"}
		}
	}
}

// drawAround draws the families that put something around a window or a bucket.
func (c *Cell) drawAround(s shape, r *rand.Rand) {
	gapMs, burst := s.windowMs/s.limit, 0.0
	if r.IntN(2) == 1 {
		gapMs, burst = 1000/s.perSecond, pick(r, 5., 20, 60)
		c.labelBucket(s, burst)
	}
	scaled := func(rate, size float64) Limiter {
		if burst == 0 {
			return s.window(max(1, math.Round(s.limit*rate)), s.windowMs)
		}
		return &Bucket{PerSecond: s.perSecond * rate, Burst: burst * size}
	}
	switch c.Family {
	case "penalty":
		strikes, banMs := pick(r, 5, 10, 25), 1000*pick(r, 30., 60, 100, 300, 600)
		c.Label, c.LongestWaitMs = fmt.Sprintf("%s, ban %gs after %d", c.Label, banMs/1000, strikes), max(c.LongestWaitMs, banMs)
		c.limiter = func() Limiter { return &Ban{Limiter: scaled(1, 1), Strikes: strikes, Ms: banMs} }
	case "replicas":
		c.replicas = pick(r, 2, 3, 5)
		n := float64(c.replicas)
		c.Label += fmt.Sprintf(" x%g", n)
		c.limiter, c.oracle = func() Limiter { return scaled(1, 1) }, func() Limiter { return scaled(n, n) }
	case "shared":
		share := pick(r, .25, .5, .75)
		c.Label += fmt.Sprintf(", another takes %g", share)
		c.limiter = func() Limiter {
			return &shared{Limiter: scaled(1, 1), gapMs: gapMs / share, random: rand.New(rand.NewPCG(s.seed, 3))}
		}
		c.oracle = func() Limiter { return scaled(1-share, 1) } // a fair share: a greedy client can beat it
	case "changing":
		factor, at := pick(r, .2, .5, 2, 5), StartMs+oracleMs(scaled(1, 1), c.Size)/3
		c.Label += fmt.Sprintf(", then x%g", factor)
		c.limiter = func() Limiter { return &changing{scaled(1, 1), scaled(factor, 1), at} }
	}
}

// oracleMs is how long a client takes that knows the limiter and has no latency.
func oracleMs(l Limiter, size int) Millis {
	now, end := Millis(StartMs), 0.0
	for range size {
		for waitMs := l.Wait(now); waitMs > 0; waitMs = l.Wait(now) {
			now += waitMs + epsilonMs
		}
		end = max(end, now+l.Charge(now, true))
	}
	return end - StartMs
}

// Broken reports whether the server always refuses a path.
func (c *Cell) Broken(path string) bool {
	h := fnv.New64a()
	_, _ = h.Write([]byte(path))
	return c.Family == "broken" && rand.New(rand.NewPCG(h.Sum64(), uint64(c.Draw))).Float64() < c.faultShare
}

// World returns the cell's network before a server.
func (c *Cell) World(serve Server) *World {
	w := New(uint64(c.Draw), c.LatencyMs, serve)
	w.Jitter, w.Straggler = c.Jitter, 100
	return w
}

// Server returns a new server of the cell's kind.
func (c *Cell) Server() Server {
	style := map[string]Style{"quota": IETF, "retry-after": RetryAfter, "nothing": Bare(429)}[c.Style]
	if c.Style == "quota" && c.legacy {
		style = Legacy
	}
	if c.limiter == nil {
		return func(w *World, path string) Reply {
			if c.Broken(path) || c.Family == "random" && w.Random.Float64() < c.faultShare {
				return style(w.Now, 1000, nil)
			}
			return Reply{Status: 200}
		}
	}
	var replicas []Server
	for range c.replicas {
		replicas = append(replicas, Limited(c.limiter(), style))
	}
	return func(w *World, path string) Reply { return pick(w.Random, replicas...)(w, path) }
}
