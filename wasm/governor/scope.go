package governor

import "github.com/flyball/flyball/wasm/internal/ascii"

// maxScopes is how many scopes are remembered. Past it the longest idle one is dropped; a scope with calls never is.
const maxScopes = 1024

// A scope is the calls that share slots: an origin, a name that the app chose, or all tasks.
type scope struct {
	name  string
	tasks bool
	calls int
	// lastPath saves copying the path again for a run of calls to it.
	lastPath string

	inFlight int
	queued   int
	backlog  list[call]   // every waiting call, longest wait first
	flights  list[flight] // attempts that hold a slot, and other tabs' attempts, oldest first
	passed   [priorities]int

	slots  slots
	window window
	level  level
	budget retryBudget
	routes routes
	past   successes
	turns  turns

	arrivals, departures meter

	timer timer
	dirty node[scope]
	known node[scope]
	idle  node[scope]
}

type scopeTable struct {
	byName map[string]*scope
	tasks  *scope
	all    list[scope]
	idle   list[scope]
}

func (g *Governor) scopeOf(r *Request, origin string) *scope {
	t := &g.scopes
	if r.Flags&Task != 0 {
		if t.tasks == nil {
			t.tasks = g.newScope("tasks", true)
		}
		return t.tasks
	}
	if r.Scope != "" {
		origin = r.Scope
	}
	s := g.scopeNamed(origin)
	s.idle.unlink()
	return s
}

func (g *Governor) scopeNamed(name string) *scope {
	t := &g.scopes
	s := t.byName[name]
	if s == nil {
		for t.all.size >= maxScopes && t.idle.size > 0 {
			g.dropScope(t.idle.first())
		}
		if t.byName == nil {
			t.byName = map[string]*scope{}
		}
		s = g.newScope(ascii.Clone(name), false)
		t.byName[s.name] = s
		t.rest(s)
	}
	return s
}

func (g *Governor) newScope(name string, tasks bool) *scope {
	s := &scope{name: name, tasks: tasks, slots: newSlots(g.config.Concurrency, tasks), budget: newRetryBudget(g.now)}
	s.timer.scope = s
	g.scopes.all.pushBack(&s.known, s)
	return s
}

func (t *scopeTable) rest(s *scope) {
	if !s.tasks {
		t.idle.pushBack(&s.idle, s)
	}
}

func (g *Governor) dropScope(s *scope) {
	delete(g.scopes.byName, s.name)
	s.known.unlink()
	s.idle.unlink()
	s.dirty.unlink()
	g.timers.set(&s.timer, Never)
}
