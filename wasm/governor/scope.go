package governor

import (
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/list"
	"github.com/flyball/flyball/wasm/internal/reach"
	"github.com/flyball/flyball/wasm/internal/tabs"
)

// maxScopes is how many scopes are remembered. Past it the longest idle one is dropped; a scope with calls never is.
const maxScopes = 1024

// A scope is the calls that share slots: an origin, a name that the app chose, or tasks.
type scope struct {
	// key is what other tabs and later visits know it by: an origin, or a hash of a name, which may hold a credential.
	// name is empty while it is known only from an earlier visit.
	key, name string
	tasks     bool
	calls     int
	// lastPath saves copying the path again for a run of calls to it.
	lastPath string

	inFlight int
	// Of the calls that are queued, untried have had no attempt.
	queued, untried int
	backlog         list.List[*call] // every waiting call, longest wait first
	queues          list.List[*queue]
	spare           *queue
	passed          [priorities]int

	// The latest call to be queued, and the latest success.
	lastArrival         *call
	lastSequence        uint64
	arrivedAt, passedAt Millis
	passedPath          string

	// downAt is when a Durable call last found the server down, if none has been accepted since.
	downAt Millis

	slots  slots
	window window
	levels *levels
	budget retryBudget
	limits reach.Table

	turns tabs.Turns
	// asked means that other tabs have been told of its queued calls, and remote that it may hold their attempts.
	asked, remote bool

	arrivals, departures meter

	timer timer
	dirty list.Node[*scope]
	known list.Node[*scope]
	idle  list.Node[*scope]
}

type scopeTable struct {
	byKey map[string]*scope
	// last is the one that was last asked for, which the next call usually wants too.
	last *scope
	all  list.List[*scope]
	idle list.List[*scope]
}

func (g *Governor) scopeOf(r *Request, origin string) *scope {
	tasks, name := r.Flags&Task != 0, r.Scope
	if name == "" && tasks {
		name = "tasks"
	} else if name == "" {
		name = origin
	}
	s := g.scopes.last
	if s == nil || s.name != name || s.tasks != tasks {
		key := name
		if tasks {
			key = " " + name
		} else if r.Scope != "" {
			key = hashed(name)
		}
		if s = g.scopeKeyed(key); s.name != name {
			s.name = ascii.Clone(name)
		}
		if tasks && !s.tasks {
			s.tasks, s.slots = true, newSlots(g.config.Concurrency, true)
		}
		g.scopes.last = s
	}
	if s.idle.List != nil {
		s.idle.Unlink()
	}
	return s
}

// hashed is "#" and 64 bits of FNV-1a, in letters.
func hashed(name string) string {
	h := uint64(14695981039346656037)
	for i := range len(name) {
		h = (h ^ uint64(name[i])) * 1099511628211
	}
	key := [17]byte{'#'}
	for i := range 16 {
		key[i+1] = 'a' + byte(h>>(4*i)&15)
	}
	return string(key[:])
}

func (g *Governor) scopeKeyed(key string) *scope {
	t := &g.scopes
	s := t.byKey[key]
	if s == nil {
		for t.all.Size >= maxScopes && t.idle.Size > 0 {
			g.dropScope(t.idle.First())
		}
		if t.byKey == nil {
			t.byKey = map[string]*scope{}
		}
		s = &scope{key: ascii.Clone(key), slots: newSlots(g.config.Concurrency, false), budget: newRetryBudget(g.now)}
		s.timer.scope, t.byKey[s.key] = s, s
		t.all.PushBack(&s.known, s)
		t.markIdle(s)
	}
	return s
}

func (t *scopeTable) markIdle(s *scope) {
	if !s.tasks {
		t.idle.PushBack(&s.idle, s)
	}
}

func (g *Governor) dropScope(s *scope) {
	delete(g.scopes.byKey, s.key)
	s.known.Unlink()
	s.idle.Unlink()
	s.dirty.Unlink()
	g.timers.set(&s.timer, Never)
	g.scopes.last = nil
}
