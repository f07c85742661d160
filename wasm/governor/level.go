package governor

import (
	"github.com/flyball/flyball/wasm/internal/list"
	"github.com/flyball/flyball/wasm/internal/reach"
)

const (
	// levelFreshMs is how long a level is believed: long enough to span the pause between two searches.
	levelFreshMs = 15_000
	// levelSmoothingMs is the time over which readings are averaged, so that one answer does not swing the client.
	levelSmoothingMs = 500
	// From crowdedLevel up to a full server, a route's slots fall in a straight line to fewestSlots.
	crowdedLevel = 0.85
	fewestSlots  = 2
)

// level is the load that a server reports for one route: the reads, or the writes, of paths that differ only in IDs.
type level struct {
	_ list.Incomparable

	route   uint32
	value   float64
	heardAt Millis
	heard   bool
}

// levels holds those of the routes most lately heard from. A page is busy on few at a time.
type levels struct {
	_ list.Incomparable

	routes [32]level
	// heardAt is when any of them was last heard.
	heardAt Millis
	probe   probe
}

func routeOf(key *reach.Key) uint32 {
	if key.Write {
		return ^reach.Shape(key.Path)
	}
	return reach.Shape(key.Path)
}

func (c *call) route() uint32 { return routeOf(&c.key) }

func (l *level) fresh(now Millis) bool { return l.heard && now-l.heardAt <= levelFreshMs }

// of returns a route's level, or nil if none is fresh.
func (ls *levels) of(route uint32, now Millis) *level {
	for i := 0; ls != nil && i < len(ls.routes); i++ {
		if l := &ls.routes[i]; l.route == route && l.fresh(now) {
			return l
		}
	}
	return nil
}

// highest returns the highest fresh level of any route.
func (ls *levels) highest(now Millis) (value float64, heard bool) {
	for i := 0; ls != nil && i < len(ls.routes); i++ {
		if l := &ls.routes[i]; l.fresh(now) {
			value, heard = max(value, l.value), true
		}
	}
	return value, heard
}

func (ls *levels) crowded(route uint32, now Millis) *level {
	if l := ls.of(route, now); l != nil && l.value > crowdedLevel {
		return l
	}
	return nil
}

// hear takes a reading. One that may have come from a cache can only raise a fresh level.
func (s *scope) hear(route uint32, value float64, cached bool, now Millis) {
	l := s.levels.of(route, now)
	switch {
	case cached && (l == nil || value <= l.value):
		return
	case l != nil:
		value = l.value + (value-l.value)*clamp((now-l.heardAt)/levelSmoothingMs, 0.1, 1)
	default:
		if s.levels == nil {
			s.levels = &levels{}
		}
		l = &s.levels.routes[0]
		for i := range s.levels.routes {
			if other := &s.levels.routes[i]; other.heardAt < l.heardAt || !other.heard {
				l = other
			}
		}
	}
	l.route, l.value, l.heard = route, value, true
	if !cached {
		l.heardAt, s.levels.heardAt = now, now
	}
	if s.levels.probe.route == route {
		s.levels.probe.call = nil
	}
}

// slotsAt is how many calls a route may have in flight at a level.
func (s *scope) slotsAt(level float64) int {
	slots := s.slots.limit
	if level <= crowdedLevel || slots <= fewestSlots {
		return slots
	}
	if s.slots.adaptive {
		slots = DefaultSlots
	}
	return slots - int((level-crowdedLevel)/(1-crowdedLevel)*float64(slots-fewestSlots))
}

// crowdedUntil is when a level will stop holding its route's calls, if no attempt ends first.
func (s *scope) crowdedUntil(l *level, now Millis) Millis {
	if !l.fresh(now) || l.value <= crowdedLevel || s.inFlightOn(l.route) < s.slotsAt(l.value) {
		return 0
	}
	return l.heardAt + levelFreshMs + 1
}

func (s *scope) inFlightOn(route uint32) (n int) {
	s.limits.Attempts.Each(func(f *reach.Attempt) {
		if f.Tab == 0 && routeOf(&f.Key) == route {
			n++
		}
	})
	return n
}
