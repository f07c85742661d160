package governor

import "container/heap"

// timer is the one next moment that matters to a call or to a scope.
type timer struct {
	at       Millis
	position int // in the heap, plus one; 0 when not set
	call     *call
	scope    *scope
}

type timers []*timer

func (ts *timers) set(t *timer, at Millis) {
	switch {
	case at >= Never:
		if t.position > 0 {
			heap.Remove(ts, t.position-1)
		}
	case t.position == 0:
		t.at = at
		heap.Push(ts, t)
	case t.at != at:
		t.at = at
		heap.Fix(ts, t.position-1)
	}
}

func (ts *timers) pop() *timer { return heap.Pop(ts).(*timer) }

func (ts *timers) Len() int { return len(*ts) }

// Less breaks ties in call order, so that calls debounced together are queued in the order they were made.
func (ts *timers) Less(i, j int) bool {
	a, b := (*ts)[i], (*ts)[j]
	if a.at == b.at && a.call != nil && b.call != nil {
		return a.call.sequence < b.call.sequence
	}
	return a.at < b.at
}

func (ts *timers) Swap(i, j int) {
	s := *ts
	s[i], s[j] = s[j], s[i]
	s[i].position, s[j].position = i+1, j+1
}

func (ts *timers) Push(x any) {
	t := x.(*timer)
	*ts = append(*ts, t)
	t.position = len(*ts)
}

func (ts *timers) Pop() any {
	s := *ts
	t := s[len(s)-1]
	s[len(s)-1], *ts, t.position = nil, s[:len(s)-1], 0
	return t
}
