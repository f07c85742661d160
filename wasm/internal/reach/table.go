// Package reach says which calls a limit covers.
//
// A limit starts out covering the path, the credential, and the reads or the writes that met it. A binding for that
// path is evidence. When other paths agree, their common prefix becomes a binding too, as a guess; when other
// credentials do, so does a binding for any credential. While a guess holds calls back, one goes as a probe, and
// its success takes it out of the guess.
package reach

import (
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
)

// Millis is a time on the caller's monotonic clock, or a length of time, in milliseconds.
type Millis = limit.Millis

const (
	// MaxBindings bounds a table. Past it the oldest binding that is not paused is dropped.
	MaxBindings = 256
	// MaxPathBytes is how much of a path tells it from others. Longer paths that agree this far share their limits.
	MaxPathBytes = 512

	// A guess is probed without pause until its score is certain. Each path that bears it out adds 1, or idScore if
	// it differs from the others in an ID: three of /items/N settle it, but /login and /signup do not.
	certain, idScore = 7, 3
	// A certain guess that makes calls wait or fail is probed again after firstRecheckMs, doubling to lastRecheckMs.
	firstRecheckMs, lastRecheckMs = 1000, 30_000

	// anyone is the credential of a binding that covers those not yet seen.
	anyone = ^uint32(0)
)

// Key is what a call is known by.
type Key struct {
	Path string
	// Credential is a hash, or 0 for none.
	Credential uint32
	Write      bool
}

// Credential hashes the text of a call's credentials.
func Credential(text string) uint32 { return min(max(ascii.Hash(text), 1), anyone-1) }

// Reach is a limit, and what tells its answers from another's.
type Reach struct {
	limit.Limit
	// shape is that of the path that first met it, and counter the server's name for it, or 0.
	shape, counter uint32
	// failing has a bit for each shape of path that has been turned back since the wall rose.
	failing uint64
	paths   int
	visited uint64
}

type bindingKey struct {
	Key
	prefix bool
}

type binding struct {
	bindingKey
	// reach is nil for a binding that exempts its calls from the guesses above it.
	reach *Reach
	guess bool
	// recalled means that it is from an earlier visit, and no answer has borne it out.
	recalled bool

	score               int
	probedAt, recheckMs Millis
	tested              bool
	node                list.Node[*binding]
}

// Attempt is one attempt, from when it is sent until it gives up its slot.
type Attempt struct {
	limit.Attempt
	Key Key
	// Probe means that it went while its reach was closed, to test whether the reach covers it.
	Probe bool
	// Reach is the one that counts it, or nil.
	Reach    *Reach
	Answered bool
	// Write is set for a write of this tab's, whatever its Key.
	Write bool
	// Tab is 0 for this tab's own. Number names it in messages between tabs, or is 0 if none was sent.
	Tab, Number uint32

	// closedUntil is what the server had stated when it left.
	closedUntil Millis
	node        list.Node[*Attempt]
	// passed means that its answer was a success, whose body is being read until it ends.
	passed bool
}

// Table holds the bindings of one scope. Its zero value is empty.
type Table struct {
	// Attempts are oldest first.
	Attempts list.List[*Attempt]
	// Version changes whenever a call's cover may have.
	Version uint64

	bindings map[string]*binding
	// scratch is where names are spelled.
	scratch []byte
	all     list.List[*binding]
	// wildcards counts the bindings for any credential.
	wildcards int
	// latest are the latest calls with evidence, which a new one is compared with.
	latest      [8]Key
	latestCount int
	history     history
	recalled    []recalled
}

// Empty reports whether no limit is known.
func (t *Table) Empty() bool { return t.all.Size == 0 && len(t.recalled) == 0 }

// name spells a key as text, since a second kind of map would add 3 KB to the module.
func (t *Table) name(key bindingKey) []byte {
	var kind byte
	if key.Write {
		kind = 1
	}
	if key.prefix {
		kind |= 2
	}
	c := key.Credential
	t.scratch = append(append(t.scratch[:0], kind, byte(c), byte(c>>8), byte(c>>16), byte(c>>24)), key.Path...)
	return t.scratch
}

func (t *Table) find(key bindingKey) *binding { return t.bindings[string(t.name(key))] }

// match returns the most specific binding for a key, or nil.
func (t *Table) match(key Key) *binding {
	if t.all.Size == 0 {
		return nil
	}
	if r := t.find(bindingKey{key, false}); r != nil {
		return r
	}
	for at := (bindingKey{key, true}); at.Path != ""; at.Path = at.Path[:len(at.Path)-1] {
		at.Path = directory(at.Path)
		if r := t.find(at); r != nil || at.Path == "" {
			return r
		}
	}
	if t.wildcards == 0 || key.Credential == anyone || t.history.knows(key.Credential) {
		return nil
	}
	key.Credential = anyone
	return t.match(key)
}

// Cover is the limit, if any, that a call comes under. Calls with equal covers may wait in one queue.
type Cover struct {
	Reach *Reach
	guess *binding
}

// Cover finds a call's cover, after dropping bindings whose evidence has aged out.
func (t *Table) Cover(key Key, now Millis) Cover {
	if len(t.recalled) > 0 {
		t.claim(key, now)
	}
	for {
		switch r := t.match(key); {
		case r == nil || r.reach == nil:
			return Cover{}
		case r.reach.Idle(now):
			t.drop(r)
		case r.guess:
			return Cover{r.reach, r}
		default:
			return Cover{Reach: r.reach}
		}
	}
}

// ProbeAt is when a call may go, though its reach is closed, to find out whether the guess covers it. desperate
// means that the call would otherwise be rejected.
func (c Cover) ProbeAt(d *limit.Demand, desperate bool, now Millis) Millis {
	r := c.guess
	switch {
	case r == nil:
		return limit.Never
	case r.reach != c.Reach || r.score < certain && d.Standing >= limit.Unguessed && !r.recalled:
		return now
	case r.score < certain || r.untested(now):
		return c.Reach.Busy() // what is under way may answer the question
	case desperate || c.Reach.Paused(now) && (d.Standing == limit.Alone || r.Credential == anyone):
		return max(r.probedAt+r.recheckMs, c.Reach.Busy())
	}
	return limit.Never
}

// Doubtful reports whether a probe that is due, or under way, may yet show that the cover is wrong.
func (c Cover) Doubtful(now Millis) bool {
	r := c.guess
	return r != nil && (r.reach != c.Reach || r.score < certain || r.untested(now) || r.probedAt+r.recheckMs <= now)
}

func (r *binding) untested(now Millis) bool { return !r.tested && r.reach.Exceptional(now) }

// Start counts an attempt that is leaving under a cover.
func (t *Table) Start(f *Attempt, c Cover) {
	t.Attempts.InsertAfter(t.Attempts.Tail, &f.node, f)
	if f.Reach = c.Reach; c.Reach != nil {
		f.Probe = f.Probe || c.guess != nil && f.Standing >= limit.Unguessed && c.Reach.Walled() && Shape(f.Key.Path) != c.Reach.shape
		if f.Probe {
			f.closedUntil = c.Reach.StatedUntil(&f.Demand, f.SentAt)
		}
		c.Reach.Sent(&f.Attempt)
	}
}

// End forgets an attempt.
func (t *Table) End(f *Attempt, now Millis) {
	f.node.Unlink()
	if f.Reach != nil && f.passed {
		f.Reach.BodyEnded(now - f.SentAt)
	}
	if f.Reach != nil && !f.Answered {
		f.Reach.Drop(&f.Attempt)
	}
}

// CountBodies tells a limit how many of its responses are still being read, where that may be what it limits. Those
// that left before it was known are taken to be its own if they are of the same shape as path.
func (t *Table) CountBodies(r *Reach, path string) {
	if !r.MayCountBodies() {
		return
	}
	bodies, shape := 0.0, Shape(path)
	t.Attempts.Each(func(f *Attempt) {
		if f.passed && (f.Reach == r || f.Reach == nil && Shape(f.Key.Path) == shape) {
			f.Reach = r
			bodies++
		}
	})
	r.Bodies(bodies)
}

// Each visits every limit once.
func (t *Table) Each(visit func(*limit.Limit)) {
	t.Version++
	t.all.Each(func(r *binding) {
		if r.reach != nil && r.reach.visited != t.Version {
			r.reach.visited = t.Version
			visit(&r.reach.Limit)
		}
	})
}

// Slept counts time that passed by the wall clock alone.
func (t *Table) Slept(ms Millis) {
	t.Each(func(l *limit.Limit) { l.Slept(ms) })
	for i := range t.recalled {
		t.recalled[i].savedAt -= ms
	}
}

// bind points a path or a prefix at a reach, or with nil, exempts it from the guesses above it.
func (t *Table) bind(key bindingKey, reach *Reach, now Millis) *binding {
	r, changes := t.find(key), true
	if r == nil {
		if t.bindings == nil {
			t.bindings = map[string]*binding{}
		}
		t.makeRoom(now)
		above := t.match(key.Key)
		changes = key.prefix || above == nil || above.reach != reach || above.score < certain
		r = &binding{bindingKey: key}
		t.bindings[string(t.name(key))] = r
		t.all.PushBack(&r.node, r)
		if key.Credential == anyone {
			t.wildcards++
		}
	} else if r.reach == reach {
		return r
	}
	r.reach, r.guess, r.recalled = reach, key.prefix || key.Credential == anyone, false
	r.score, r.probedAt, r.recheckMs, r.tested = 0, now, firstRecheckMs, false
	if changes {
		t.regroup()
	}
	return r
}

func (t *Table) makeRoom(now Millis) {
	if t.all.Size < MaxBindings {
		return
	}
	oldest := t.all.First()
	for range t.all.Size {
		r := t.all.First()
		if r.reach == nil || r.reach.StatedUntil(&limit.Demand{}, now) <= now && (r.score < certain || r.reach.Idle(now)) {
			oldest = r
			break
		}
		r.node.Unlink()
		t.all.PushBack(&r.node, r)
	}
	t.drop(oldest)
}

func (t *Table) drop(r *binding) {
	delete(t.bindings, string(t.name(r.bindingKey)))
	r.node.Unlink()
	if r.reach = nil; r.Credential == anyone {
		t.wildcards--
	}
	t.regroup()
}

// regroup counts each attempt against the reach that covers it now.
func (t *Table) regroup() {
	t.Version++
	for n := t.Attempts.Head; n != nil; n = n.Next {
		f := n.Item
		if f.Answered {
			continue
		}
		var reach *Reach
		if r := t.match(f.Key); r != nil {
			reach = r.reach
		}
		if reach == f.Reach {
			continue
		}
		if f.Reach != nil {
			f.Reach.Drop(&f.Attempt)
		}
		if f.Reach = reach; reach != nil {
			reach.Sent(&f.Attempt)
		}
	}
}
