// Package governor makes every decision about when a call is sent, retried or given up.
//
// It is a state machine with no goroutines, clock, I/O or global randomness. The caller sets the time with
// [Governor.Advance], reports events, takes actions from [Governor.Next] until there are none, and calls again
// no later than [Governor.WakeAt]. Nothing starts until Next is called, so several events can be reported as one.
// Strings passed in are read during the call only; what is kept is copied.
//
// A call goes through these states, and skips those that do not apply to it:
//
//	held ─▶ sleeping ─▶ blocked ─▶ queued ─▶ sent ─▶ reading ─▶ lingering ─▶ done
//	         ▲   │                            │         │
//	         │   └─▶ joined, suspended        │         └─▶ streaming
//	         └────────────────────────────────┘ a retry
package governor

import (
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
	"github.com/flyball/flyball/wasm/internal/order"
	"github.com/flyball/flyball/wasm/internal/tabs"
)

// Millis is a time on the caller's monotonic clock, or a length of time, in milliseconds.
type Millis = limit.Millis

// Never is later than any time.
const Never = limit.Never

const (
	// DefaultSlots is where adaptive concurrency starts: what a browser allows an origin over HTTP/1.1.
	DefaultSlots = 6
	// DefaultMaxQueue is the bound on waiting calls.
	DefaultMaxQueue = 10_000
	// MaxTextBytes bounds what is passed in at once: a call's URL and keys, a response's fields, or a tab's message.
	MaxTextBytes = tabs.MaxMessageBytes
)

// Config is fixed for a governor's life. Zero means the default, except for MaxQueue.
type Config struct {
	// Concurrency is the most slots that a scope may use. 0 is adaptive.
	Concurrency int
	// MaxQueue is the most calls that may wait.
	MaxQueue int
	// RateLimit starts are allowed to each scope in any RateIntervalMs. 0 is no limit.
	RateLimit      int
	RateIntervalMs Millis
	// Tab identifies this governor to the app's other tabs. 0 shares nothing.
	Tab uint32
	// Remember asks for [Remember] actions.
	Remember bool
	// Seed drives all jitter.
	Seed uint64
}

// Governor is not safe for concurrent use.
type Governor struct {
	config Config
	now    Millis
	random uint64

	// calls is by ID. A call that is done keeps its place, to be used again, so that calls make no garbage.
	calls     []*call
	evictable [priorities]list.List[*call]
	lingering list.List[*call]
	// Of the calls that are waiting, stored are Durable.
	waiting, stored int
	inFlight        int
	sequence        uint64

	scopes scopeTable
	dirty  list.List[*scope]
	timers timers

	order   order.Book
	typists typists
	slice   slice
	warned  bool
	// paused means that the app has paused all calls.
	paused bool
	memory memory

	// hasPeers means that another tab has been heard from. numbered counts the attempts that it has been told of.
	hasPeers bool
	numbered uint32
	batch    tabs.Batch

	actions []Action
	taken   int
}

// New returns an idle governor.
func New(config Config) *Governor {
	g := &Governor{config: config, random: config.Seed}
	g.Greet()
	return g
}

// Advance sets the time of the events that follow. A clock that steps back is held still.
func (g *Governor) Advance(now Millis) {
	if now > g.now {
		g.now = now
	}
}

// Next returns the next thing to do, or false when there is nothing more for now.
func (g *Governor) Next() (Action, bool) {
	if g.taken == len(g.actions) {
		g.actions, g.taken = g.actions[:0], 0
		if g.dirty.Size > 0 || len(g.timers) > 0 && g.timers[0].at <= g.now || g.batch.Pending {
			g.decide()
		}
		if len(g.actions) == 0 {
			return Action{}, false
		}
	}
	g.taken++
	return g.actions[g.taken-1], true
}

// WakeAt is when Next must be called again if no event comes first. It is [Never] for an idle governor.
func (g *Governor) WakeAt() Millis {
	if len(g.timers) == 0 {
		return Never
	}
	return max(g.timers[0].at, g.slice.resumeAt())
}

// Counts returns how many calls are waiting and how many hold a slot.
func (g *Governor) Counts() (waiting, inFlight int) { return g.waiting, g.inFlight }

func (g *Governor) decide() {
	for {
		if len(g.timers) > 0 && g.timers[0].at <= g.now && g.slice.resumeAt() <= g.now {
			if t := g.timers.pop(); t.call != nil {
				g.expire(t.call)
			} else {
				g.touch(t.scope)
			}
		} else if n := g.dirty.Head; n != nil {
			g.dispatch(n.Item)
			n.Unlink()
		} else {
			break
		}
	}
	if g.batch.Pending {
		g.batch.Seal()
		g.actions = append(g.actions, Action{Kind: Broadcast})
	}
	if g.memory.dirty {
		g.rememberIfDue()
	}
}

// touch marks a scope as one where something may now be able to start.
func (g *Governor) touch(s *scope) {
	if s.dirty.List == nil {
		g.dirty.InsertAfter(g.dirty.Tail, &s.dirty, s)
	}
}

// jitter returns a random length of time below spanMs. It is SplitMix64, since math/rand would add to the module.
func (g *Governor) jitter(spanMs Millis) Millis {
	g.random += 0x9e3779b97f4a7c15
	z := (g.random ^ g.random>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return spanMs * float64((z^z>>31)>>11) / (1 << 53)
}
