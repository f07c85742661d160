package admission

// class orders waiters: by priority, and then by standing.
type class uint8

const classes = 3 * standings

func classOf(priority Priority, s standing) class {
	return standings*class(min(max(priority, Low), High)-Low) + class(s)
}

// waiter is a request in the queue. Its outcome is set, under the gate's lock, before done is closed.
type waiter struct {
	older, newer *waiter
	class        class
	queued       bool
	since        seconds
	deadline     seconds         // for being admitted in time to finish
	left         <-chan struct{} // its context's

	done    chan struct{}
	slot    slot
	refusal verdict
}

// line is the waiters of one class. It is linked through them, so one that leaves is removed in constant time.
type line struct {
	oldest, newest *waiter
	length         int
}

type queue struct {
	lines  [classes]line
	length int
}

func (q *queue) push(w *waiter) {
	l := &q.lines[w.class]
	if w.older = l.newest; w.older != nil {
		w.older.newer = w
	} else {
		l.oldest = w
	}
	l.newest, w.queued = w, true
	l.length++
	q.length++
}

func (q *queue) remove(w *waiter) {
	l := &q.lines[w.class]
	if w.older != nil {
		w.older.newer = w.newer
	} else {
		l.oldest = w.newer
	}
	if w.newer != nil {
		w.newer.older = w.older
	} else {
		l.newest = w.older
	}
	w.older, w.newer, w.queued = nil, nil, false
	l.length--
	q.length--
}

// ahead is how many waiters would be served before a newcomer of class c.
func (q *queue) ahead(c class) (count int) {
	for _, l := range q.lines[c:] {
		count += l.length
	}
	return count
}

// highest and lowest are the classes at either end of a queue that is not empty.
func (q *queue) highest() class {
	c := class(classes - 1)
	for q.lines[c].length == 0 {
		c--
	}
	return c
}

func (q *queue) lowest() (c class) {
	for q.lines[c].length == 0 {
		c++
	}
	return c
}
