package reach

import (
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/limit"
)

// Record is a binding that holds calls back, as another tab or a later visit is told of it.
type Record struct {
	Key    Key
	Prefix bool
	// Certain is false for a guess that is still being probed.
	Certain bool
	Limit   *limit.Limit
}

// Records lists the live bindings, leaving out a path that the guess just above it speaks for.
func (t *Table) Records(now Millis) (records []Record) {
	t.all.Each(func(r *binding) {
		if r.reach == nil || r.reach.Idle(now) {
			return
		}
		above := bindingKey{r.Key, true}
		above.Path = collection(r.Path)
		if g := t.find(above); !r.prefix && g != nil && g.reach == r.reach && g.score >= certain {
			return
		}
		records = append(records, Record{r.Key, r.prefix, !r.guess || r.score >= certain, &r.reach.Limit})
	})
	return records
}

// Adopt takes another tab's record, and returns its limit here. like is that of an earlier record with the same limit.
// What this tab has seen for itself stands, but for a longer pause.
func (t *Table) Adopt(record *Record, like *Reach, s *limit.Summary, random float64, now Millis) *Reach {
	key := bindingKey{record.Key, record.Prefix}
	r := t.find(key)
	if r != nil && r.recalled {
		t.drop(r)
	}
	t.forget(key.Key)
	if r == nil || r.reach == nil {
		if like == nil {
			like = &Reach{Limit: limit.New(0, now, 0), shape: Shape(key.Path)}
		}
		if r = t.bind(key, like, now); record.Certain {
			r.score = certain
		}
		like.paths++
		t.noteLatest(record.Key)
	}
	r.reach.Restore(s, 0, random, now)
	return r.reach
}

// Remembered visits what a later visit may be told: no credential, and no path beyond the first segment that may be a secret.
func (t *Table) Remembered(now Millis, visit func(key Key, prefix bool, s limit.Summary, savedAt Millis)) {
	for _, r := range t.Records(now) {
		if start, _ := first(r.Key.Path, maybeSecret); r.Certain || r.Limit.Announced() {
			visit(Key{Path: r.Key.Path[:start], Write: r.Key.Write}, r.Prefix || start < len(r.Key.Path), r.Limit.Summary(now), now)
		}
	}
	for _, m := range t.recalled {
		visit(m.Key, m.prefix, m.summary, m.savedAt)
	}
}

// recalled is a limit from an earlier visit. It has no credential until a call comes under it.
type recalled struct {
	bindingKey
	summary limit.Summary
	savedAt Millis
}

// Recall takes a limit from an earlier visit, as a guess.
func (t *Table) Recall(key Key, prefix bool, s *limit.Summary, savedAt Millis) {
	if len(t.recalled) < MaxBindings {
		t.recalled = append(t.recalled, recalled{bindingKey{key, prefix}, *s, savedAt})
	}
}

func (r *recalled) covers(key Key) bool {
	_, under := ascii.CutPrefix(key.Path, r.Path)
	return key.Write == r.Write && under && (r.prefix || key.Path == r.Path)
}

// claim turns what is recalled of a call's path into a binding for its credential.
func (t *Table) claim(key Key, now Millis) {
	for i := range t.recalled {
		m := t.recalled[i]
		if !m.covers(key) {
			continue
		}
		if t.forget(m.Key); t.match(key) != nil {
			return
		}
		reach := &Reach{Limit: limit.New(0, now, 0), shape: Shape(key.Path), paths: 1}
		reach.Restore(&m.summary, now-m.savedAt, 0, now)
		m.Credential = key.Credential
		r := t.bind(m.bindingKey, reach, now)
		if r.score = certain; reach.StatedUntil(&limit.Demand{}, now) > now {
			r.guess, r.recalled, r.score = true, true, 0
		}
		return
	}
}

func (t *Table) forget(key Key) {
	kept := t.recalled[:0]
	for _, m := range t.recalled {
		if m.Path != key.Path || m.Write != key.Write {
			kept = append(kept, m)
		}
	}
	t.recalled = kept
}

// confirm settles a recalled pause by the first answer under it.
func (t *Table) confirm(r *binding, a *limit.Answer, now Millis) {
	if a.Result.Bad() {
		r.guess, r.recalled, r.score, r.probedAt = r.prefix, false, certain, now
		t.Version++
	} else {
		t.drop(r)
	}
}
