package reach

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/limit"
)

// Learn takes in the answer to an attempt: which reach covers it, and what that reach now allows. random is below 1.
func (t *Table) Learn(f *Attempt, a *limit.Answer, random float64, now Millis) {
	if r := t.match(f.Key); r != nil && r.reach != nil && a.Result.Bad() && a.WaitMs > 0 {
		r.tested = f.Probe || r.tested && r.reach.Paused(now)
	}
	switch {
	case a.Result.Bad() || len(a.Quotas) > 0:
		t.attribute(f, a, now)
		t.noteLatest(f.Key)
	case a.Result == limit.Passed && f.Reach != nil:
		t.narrow(f, a, now)
	}
	f.Answered, f.passed = true, a.Result == limit.Passed
	if f.Reach != nil {
		if !f.Reach.Walled() {
			f.Reach.failing = 0
		}
		if a.Result.Bad() {
			f.Reach.failing |= shapeBit(f.Key.Path)
		}
		f.Reach.Answered(&f.Attempt, a, random, now)
	}
	if a.Result == limit.Passed {
		t.history.add(f, now)
	} else if a.Global && a.Result.Bad() {
		t.pauseAll(f, a.WaitMs, random, now)
	}
}

func shapeBit(path string) uint64 { return 1 << (Shape(path) % 64) }

// Fails reports whether the wall has turned back a path of this shape.
func (r *Reach) Fails(path string) bool { return r.failing&shapeBit(path) != 0 }

// counterOf names what an answer was counted against, or is 0.
func counterOf(key Key, c hint.Counter) uint32 {
	if c.Name == 0 || c.OfClient {
		return c.Name
	}
	name := c.Name ^ key.Credential
	if c.PerResource {
		start, end := first(key.Path, isID)
		name ^= ascii.Hash(key.Path[start:end])
	}
	return name
}

func (r *Reach) fit(f *Attempt, a *limit.Answer, now Millis) limit.Fit {
	counter, fit := counterOf(f.Key, a.Counter), r.Fit(&f.Attempt, a, now)
	switch {
	case counter == 0 || r.counter == 0:
	case counter != r.counter:
		return limit.Foreign
	case fit == limit.Unknown:
		return limit.SameCount
	}
	return fit
}

// covers reports whether a binding accounts for an answer as it stands.
func (r *binding) covers(f *Attempt, a *limit.Answer, now Millis) bool {
	fit, alike := r.reach.fit(f, a, now), r.reach.shape == Shape(f.Key.Path)
	if counter := counterOf(f.Key, a.Counter); !r.guess && (r.reach.paths == 1 || r.reach.Paused(now)) && (counter == 0 || counter == r.reach.counter) {
		return true
	}
	return fit > limit.OtherPolicy || fit == limit.OtherPolicy && alike
}

// attribute finds or makes the reach for a call that was turned back or shown a quota.
func (t *Table) attribute(f *Attempt, a *limit.Answer, now Millis) {
	r := t.match(f.Key)
	if r != nil && r.reach == nil {
		r = nil
	}
	if r != nil && r.recalled {
		t.confirm(r, a, now)
		if r.reach != nil {
			return
		}
		r = nil
	}
	covered := r != nil && r.covers(f, a, now)
	if r != nil && r.guess && a.Result.Bad() {
		// Whatever its cause, the refusal shows that holding this call back was right.
		if r.probedAt = now; f.Probe && r.score >= certain {
			r.recheckMs = min(2*r.recheckMs, lastRecheckMs)
		}
	}
	// A path with a limit of its own, and nothing in it but trouble, may yet turn out to share another's.
	apart := covered && !r.guess && r.reach.paths == 1 && a.Result.Bad() && !r.reach.Announced() && !r.reach.Paused(now)
	if covered && !apart && (!r.guess || r.score >= certain) {
		return
	}
	reach, guess := t.agreeing(f, a, now)
	switch {
	case apart && (reach == nil || Shape(f.Key.Path) != reach.shape):
		return
	case covered && r.guess && a.Result.Bad() && (reach != r.reach || len(guess.Path) <= len(r.Path)):
		reach, guess = r.reach, r.bindingKey
	case reach == nil:
		reach, guess = t.newReach(f, a, r, now), bindingKey{f.Key, true}
		if guess.Path = collection(f.Key.Path); t.find(guess) != nil {
			guess.Path = ""
		}
	}
	t.bind(bindingKey{f.Key, false}, reach, now)
	if _, end := first(f.Key.Path, isID); guess.Path != "" && (!a.Counter.PerResource || len(guess.Path) > end) {
		g := t.bind(guess, reach, now)
		if g.score == 0 && reach.paths > 0 {
			g.score = scoreOf(f.Key, guess) // for the call that agreed
		}
		g.score += scoreOf(f.Key, guess)
	}
	reach.paths++
}

// newReach starts from what is known of the calls around f: those on the binding that it leaves, or else those that
// passed lately.
func (t *Table) newReach(f *Attempt, a *limit.Answer, left *binding, now Millis) *Reach {
	reach := &Reach{shape: Shape(f.Key.Path), counter: counterOf(f.Key, a.Counter)}
	if left != nil && left.reach.shape == reach.shape && a.Result.Bad() {
		reach.Limit = left.reach.Fork()
	} else {
		reach.Limit = t.history.around(f)
	}
	return reach
}

func scoreOf(key Key, guess bindingKey) int {
	if guess.Credential != anyone && isID(ascii.Before(key.Path[len(guess.Path):], '/')) {
		return idScore
	}
	return 1
}

func (t *Table) noteLatest(key Key) {
	if t.latestCount == 0 || t.latest[(t.latestCount-1)%len(t.latest)] != key {
		t.latest[t.latestCount%len(t.latest)] = key
		t.latestCount++
	}
}

// agreeing returns the reach of the nearest recent call whose evidence agrees with f's, and the guess that joins them.
func (t *Table) agreeing(f *Attempt, a *limit.Answer, now Millis) (best *Reach, guess bindingKey) {
	nearest := 0
	for i := 1; i <= min(t.latestCount, len(t.latest)); i++ {
		w := t.latest[(t.latestCount-i)%len(t.latest)]
		r := t.match(w)
		if w == f.Key || r == nil || r.reach == nil {
			continue
		}
		joint := bindingKey{f.Key, w.Path != f.Key.Path}
		if joint.prefix {
			joint.Path = commonPrefix(w.Path, f.Key.Path)
		}
		fit, nearness := r.reach.fit(f, a, now), len(joint.Path)+MaxPathBytes
		switch {
		case w.Credential == f.Key.Credential && w.Write == f.Key.Write && fit >= limit.SameTrouble:
		case fit == limit.SameCount && (w.Credential == f.Key.Credential || a.Counter.OfClient && r.reach.counter == a.Counter.Name):
			joint, nearness = bindingKey{Key{collection(f.Key.Path), f.Key.Credential, f.Key.Write}, true}, 1
		case w.Write == f.Key.Write && fit >= limit.SameTrouble && a.Result.Bad() && r.reach.Troubled(now) && Shape(w.Path) == Shape(f.Key.Path):
			joint.Credential, nearness = anyone, len(joint.Path)
		default:
			continue
		}
		if nearness > nearest {
			best, guess, nearest = r.reach, joint, nearness
		}
	}
	return best, guess
}

// narrow takes a call out of a guess when its success, with no quota, shows that the guess was too wide.
func (t *Table) narrow(f *Attempt, a *limit.Answer, now Millis) {
	r := t.match(f.Key)
	if r != nil && r.recalled {
		t.confirm(r, a, now)
		return
	}
	// Nor does a success on one kind of path say that failures on others are over.
	apart := f.Reach.Failing() && !f.Reach.Fails(f.Key.Path) && f.Reach.failing != 0
	if r == nil || !apart && (!r.guess || !f.Probe && (!f.Reach.Announced() || a.Source != hint.Server)) {
		return
	}
	// Only a probe sent into a sure refusal disproves the guess. Under a learned rate it may have been lucky.
	sure := f.Probe && a.Source == hint.Server && f.closedUntil > now
	key := bindingKey{f.Key, false}
	if sure && (r.score < certain || r.Credential == anyone || Shape(f.Key.Path) == r.reach.shape) {
		t.drop(r)
		t.history.run = 0
	} else if like := collection(f.Key.Path); len(like) > len(r.Path) && (apart || Shape(f.Key.Path) != r.reach.shape) {
		key.Path, key.prefix = like, true
	}
	t.bind(key, nil, now)
}

// pauseAll obeys a wait that the server says is for every path.
func (t *Table) pauseAll(f *Attempt, waitMs Millis, random float64, now Millis) {
	t.all.Each(func(r *binding) {
		if r.Credential == f.Key.Credential && (r.reach == nil || r.guess) {
			t.drop(r)
		} else if r.Credential == f.Key.Credential {
			r.reach.Pause(waitMs, random, now)
		}
	})
	for _, write := range [...]bool{false, true} {
		if key := (bindingKey{Key{"/", f.Key.Credential, write}, true}); t.find(key) == nil {
			reach := &Reach{Limit: limit.New(0, now, now)}
			reach.Pause(waitMs, random, now)
			t.bind(key, reach, now).guess = false
		}
	}
}
