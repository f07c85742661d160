package governor

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/ascii"
)

const (
	// Two waits agree if both are under shortWaitMs, or within waitRatio of each other. Servers spread their waits.
	shortWaitMs = 10_000
	waitRatio   = 4
	// togetherMs is how close two refusals must be to be taken as having one cause.
	togetherMs = 5000
)

// learn takes in the end of a flight: which reach covers its path, and what that reach now allows.
func (g *Governor) learn(s *scope, f *flight, result result, h *hint.Hints) {
	f.landed = true
	g.touch(s)
	if h.HasLevel {
		s.level.hear(h.Level, h.Cacheable, g.now)
	}
	if result.bad() || h.HasQuota {
		before := f.reach
		s.attribute(f, result, h, g.now)
		if f.high && f.reach != before && f.reach != nil {
			f.reach.interactive.mark(g.now)
		}
	} else if result == passed && f.reach != nil {
		s.narrow(f, h, g.now)
	}
	r := f.reach
	switch {
	case r == nil:
	case result == abandoned:
		r.abandoned(f)
	case result == passed:
		r.passed(f, h, s.uncounted(f), g.now)
	default:
		r.turnedBack(f, result, h, g.jitter(h.WaitMs*pauseJitter), g.now)
		r.outage.after = s.past.run
		r.outage.judge(s.neighbours(f.path, r, r.outage.since-defaultPatienceMs), s.backlog.Size > 0, g.now)
	}
	if result == passed {
		s.past.add(f, g.now)
	}
}

// learnOnly is learn for a flight whose start was not seen.
func (g *Governor) learnOnly(s *scope, f *flight, result result, h *hint.Hints) {
	s.flights.PushBack(&f.Node, f)
	if f.reach = s.routeFor(f.path, g.now).reach; f.reach != nil {
		f.reach.inFlight++
	}
	g.learn(s, f, result, h)
	s.dropFlight(f, g.now)
}

// attribute finds or makes the reach for a path that was turned back or showed a quota.
func (s *scope) attribute(f *flight, result result, h *hint.Hints, now Millis) {
	t := &s.routes
	r := t.match(f.path)
	if r.guess && r.reach != nil && result.bad() {
		r.probedAt = now
	}
	if r.reach != nil && !r.reach.contradicts(f, result, h, r.guess, now) && (!r.guess || r.score >= certain) {
		t.witness(f.path)
		return
	}
	reach, prefix := s.agreeing(f, result, h, now)
	if r.guess && r.reach != nil && result.bad() && (reach != r.reach || len(prefix) <= len(r.key)) {
		// Whatever its cause, the refusal shows that holding this path back was right.
		r.score += scoreOf(f.path, r.key)
		if reach == nil && !r.reach.contradicts(f, result, h, true, now) {
			reach = r.reach
		}
		if reach == r.reach {
			prefix = ""
		}
	}
	if reach == nil {
		reach = newReach(now)
		if prefix = collection(f.path); t.prefixes[prefix] != nil {
			prefix = ""
		}
	}
	s.bind(f.path, false, reach, now)
	if prefix != "" {
		guess := s.bind(prefix, true, reach, now)
		if guess.score == 0 && reach.paths > 0 {
			guess.score = scoreOf(f.path, prefix) // for the witness
		}
		guess.score += scoreOf(f.path, prefix)
		guess.probedAt = now
	}
	reach.paths++
	t.witness(f.path)
}

func scoreOf(path, prefix string) int {
	if isID(ascii.Before(path[len(prefix):], '/')) {
		return idScore
	}
	return 1
}

func (t *routes) witness(path string) {
	if t.witnessed == 0 || t.witnesses[(t.witnessed-1)%len(t.witnesses)] != path {
		t.witnesses[t.witnessed%len(t.witnesses)] = path
		t.witnessed++
	}
}

// agreeing returns the reach of the nearest witness whose evidence agrees with f's, and the prefix that they share.
func (s *scope) agreeing(f *flight, result result, h *hint.Hints, now Millis) (best *reach, prefix string) {
	t := &s.routes
	for i := 1; i <= min(t.witnessed, len(t.witnesses)); i++ {
		path := t.witnesses[(t.witnessed-i)%len(t.witnesses)]
		if shared := commonPrefix(path, f.path); len(shared) > len(prefix) && path != f.path {
			if r := t.match(path).reach; r != nil && r.agrees(f, result, h, now) {
				best, prefix = r, shared
			}
		}
	}
	return best, prefix
}

// agrees reports whether an outcome looks like this reach's doing.
func (r *reach) agrees(f *flight, result result, h *hint.Hints, now Millis) bool {
	if r.contradicts(f, result, h, true, now) {
		return false
	}
	if result == passed {
		return r.quota.continues(f, &h.Quota, now) || r.outage.streak > 0 && r.policy == h.Quota.Policy
	}
	return r.statedUntil(now) > now || r.outage.holding || r.pace.active() || r.outage.streak > 0 && now-r.outage.lastAt < togetherMs ||
		h.HasQuota && r.quota.announced && r.policy == h.Quota.Policy
}

// contradicts reports whether an outcome cannot be this reach's doing. A path never leaves its own reach during a
// pause, and leaves one that it does not share only for another policy.
func (r *reach) contradicts(f *flight, result result, h *hint.Hints, guess bool, now Millis) bool {
	switch {
	case !guess && r.pausedUntil > now:
		return false
	case h.HasQuota && r.policy != 0 && h.Quota.Policy != 0 && h.Quota.Policy != r.policy:
		return true
	case !guess && (r.paths == 1 || result == passed):
		return false
	}
	// Paths joined by a quota, or by trouble that is over, do not share a new fault or a lock with quota to spare.
	spent := h.HasQuota && h.Quota.Remaining == 0 || result == refused && r.quota.announced && r.quota.remaining <= DefaultSlots
	if result.bad() && !spent && (result != refused || h.WaitMs > shortWaitMs) && !f.widens && r.atRest(now) {
		return true
	}
	if result == passed {
		return r.quota.excludes(f, &h.Quota, now)
	}
	if r.outage.streak > 0 && (result == refused) != (r.outage.result == refused) && !h.HasWait {
		return true
	}
	return !alike(h.WaitMs, r.statedUntil(now)-now) && !alike(h.WaitMs, r.spanMs)
}

func alike(a, b Millis) bool { return max(a, b) <= max(shortWaitMs, waitRatio*min(a, b)) }

// narrow takes a path out of a guess when its success, with no quota, shows that the guess was too wide.
func (s *scope) narrow(f *flight, h *hint.Hints, now Millis) {
	r := s.routes.match(f.path)
	if !r.guess || !f.probe && (!f.reach.quota.announced || h.Cacheable) {
		return
	}
	// Only a probe sent into a sure refusal disproves the guess. Under a learned rate it may have been lucky.
	reach := f.reach
	sure := reach.statedUntil(now) > now || reach.outage.open(now) || reach.outage.holding && !reach.outage.patient
	if f.probe && sure && !h.Cacheable && (r.score < certain || isID(ascii.Before(f.path[len(r.key):], '/'))) {
		s.dropRoute(r)
	}
	s.bind(f.path, false, nil, now)
}
