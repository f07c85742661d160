package governor

import "github.com/flyball/flyball/wasm/internal/list"

// timer is the one next moment that matters to a call or to a scope.
type timer struct {
	_ list.Incomparable

	at       Millis
	position int // in the heap, plus one; 0 when not set
	call     *call
	scope    *scope
}

// timers is a binary heap. container/heap would put its items in an interface, and their types in the module.
type timers []*timer

func (ts *timers) set(t *timer, at Millis) {
	switch s := *ts; {
	case at >= Never:
		if i, last := t.position-1, s[max(len(s)-1, 0):]; i >= 0 {
			moved := last[0]
			last[0], *ts, t.position = nil, s[:len(s)-1], 0
			if moved != t {
				ts.settle(moved, i)
			}
		}
	case t.position == 0:
		t.at, *ts = at, append(s, t)
		ts.settle(t, len(s))
	case t.at != at:
		t.at = at
		ts.settle(t, t.position-1)
	}
}

func (ts *timers) pop() *timer {
	t := (*ts)[0]
	ts.set(t, Never)
	return t
}

// settle puts a timer in its place, starting from a hole at i.
func (ts *timers) settle(t *timer, i int) {
	s := *ts
	for {
		next := (i - 1) / 2
		if i == 0 || !t.before(s[next]) {
			if next = 2*i + 1; next+1 < len(s) && s[next+1].before(s[next]) {
				next++
			}
			if next >= len(s) || !s[next].before(t) {
				break
			}
		}
		s[i] = s[next]
		s[i].position, i = i+1, next
	}
	s[i], t.position = t, i+1
}

// before breaks ties in call order, so that calls debounced together are queued in the order they were made.
func (t *timer) before(other *timer) bool {
	if t.at == other.at && t.call != nil && other.call != nil {
		return t.call.sequence < other.call.sequence
	}
	return t.at < other.at
}
