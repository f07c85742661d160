package governor

import (
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/list"
)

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
	backlog  list.List[call]   // every waiting call, longest wait first
	flights  list.List[flight] // attempts that hold a slot, and other tabs' attempts, oldest first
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
	dirty list.Node[scope]
	known list.Node[scope]
	idle  list.Node[scope]
}

type scopeTable struct {
	byName map[string]*scope
	tasks  *scope
	all    list.List[scope]
	idle   list.List[scope]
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
	s.idle.Unlink()
	return s
}

func (g *Governor) scopeNamed(name string) *scope {
	t := &g.scopes
	s := t.byName[name]
	if s == nil {
		for t.all.Size >= maxScopes && t.idle.Size > 0 {
			g.dropScope(t.idle.First())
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
	g.scopes.all.PushBack(&s.known, s)
	return s
}

func (t *scopeTable) rest(s *scope) {
	if !s.tasks {
		t.idle.PushBack(&s.idle, s)
	}
}

func (g *Governor) dropScope(s *scope) {
	delete(g.scopes.byName, s.name)
	s.known.Unlink()
	s.idle.Unlink()
	s.dirty.Unlink()
	g.timers.set(&s.timer, Never)
}
