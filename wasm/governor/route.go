package governor

import "github.com/flyball/flyball/wasm/internal/list"

const (
	// maxRoutes bounds a scope's routes. Past it the oldest that is not closed is dropped.
	maxRoutes = 256
	// A guess is tested by probes until its score reaches certain. Each path that bears it out adds 1, or idScore
	// if it differs from the others in an ID: three of /items/N settle it, but /login and /signup do not.
	certain = 7
	idScore = 3
	// recheckMs is how often even a certain guess is probed while it is making calls fail.
	recheckMs = 30_000
)

// A route says which reach, if any, covers a path or a prefix, and holds the calls queued there. A path's own route
// is evidence. A prefix's route is a guess, made when paths under it agreed.
type route struct {
	key   string
	guess bool
	reach *reach

	score    int
	probedAt Millis

	lanes  [priorities]lane
	queued int
	// stale means that some of the queued calls may now belong to another route.
	stale         bool
	reviewedUntil Millis

	known, busy list.Node[route]
}

type routes struct {
	// rest takes the paths that no other route does.
	rest            route
	paths, prefixes map[string]*route
	all             list.List[route]
	busy            list.List[route]
	// witnesses are the latest paths with evidence, which a new path is compared with.
	witnesses [8]string
	witnessed int
}

// match returns the most specific route for a path.
func (t *routes) match(path string) *route {
	if r := t.paths[path]; r != nil {
		return r
	}
	for prefix := directory(path); prefix != "" && len(t.prefixes) > 0; prefix = directory(prefix[:len(prefix)-1]) {
		if r := t.prefixes[prefix]; r != nil {
			return r
		}
	}
	return &t.rest
}

// routeFor is match, after dropping routes whose evidence has aged out.
func (s *scope) routeFor(path string, now Millis) *route {
	if s.routes.all.Size == 0 {
		return &s.routes.rest
	}
	for {
		r := s.routes.match(path)
		if r.reach == nil || r.queued > 0 || !r.reach.expired(now) {
			return r
		}
		s.dropRoute(r)
	}
}

func (t *routes) table(guess bool) map[string]*route {
	if t.paths == nil {
		t.paths, t.prefixes = map[string]*route{}, map[string]*route{}
	}
	if guess {
		return t.prefixes
	}
	return t.paths
}

// bind points a path or a prefix at a reach, or with nil, exempts it from the guesses above it.
func (s *scope) bind(key string, guess bool, reach *reach, now Millis) *route {
	t := &s.routes
	r := t.table(guess)[key]
	if r == nil {
		if parent := t.match(key); parent.reach != reach {
			parent.stale = true
		}
		s.makeRoomForRoute(now)
		r = &route{key: key, guess: guess}
		t.table(guess)[key] = r
		t.all.PushBack(&r.known, r)
	} else if r.reach == reach {
		return r
	}
	r.reach, r.score, r.reviewedUntil = reach, 0, 0
	s.regroup()
	return r
}

func (s *scope) makeRoomForRoute(now Millis) {
	all := &s.routes.all
	if all.Size < maxRoutes {
		return
	}
	oldest := all.First()
	for range all.Size {
		r := all.First()
		if r.queued == 0 && (r.reach == nil || r.reach.statedUntil(now) <= now && (r.score < certain || r.reach.expired(now))) {
			oldest = r
			break
		}
		r.known.Unlink()
		all.PushBack(&r.known, r)
	}
	s.dropRoute(oldest)
}

// dropRoute opens a route for good. Its queued calls find their proper routes as they reach the front.
func (s *scope) dropRoute(r *route) {
	delete(s.routes.table(r.guess), r.key)
	r.known.Unlink()
	r.reach = nil
	s.regroup()
}

// probeAt is when a call may go, though the route's reach is closed, to find out whether the guess covers it.
func (r *route) probeAt(now Millis) Millis {
	if !r.guess {
		return Never
	}
	at := now
	if r.score >= certain {
		if !r.reach.outage.open(now) && r.reach.statedUntil(now)-now <= defaultPatienceMs {
			return Never
		}
		at = r.probedAt + recheckMs
	}
	if r.reach.inFlight > 0 { // what is under way may answer the question
		at = max(at, r.reach.lastStartAt+stallMs)
	}
	return at
}

// closedUntil is when a route that is known to be closed will open, with the code for calls that cannot wait.
func (r *route) closedUntil(now Millis) (Millis, Code) {
	if r.guess && (r.score < certain || r.probeAt(now) <= now || r.reach.inFlight > 0 && r.probedAt == r.reach.lastStartAt && now-r.probedAt < stallMs) {
		return 0, CodePaused
	}
	if o := &r.reach.outage; o.open(now) && o.result != refused {
		return max(o.openUntil, r.reach.statedUntil(now)), CodeCircuitOpen
	}
	return max(r.reach.outage.openUntil, r.reach.statedUntil(now)), CodePaused
}
