package queue

// Class orders waiters: by priority, and then by usage.
type Class uint8

const (
	priorities = 3 // 0 is the lowest
	classes    = priorities * usages
)

func classOf(priority int, u usage) Class { return Class(usages*priority) + Class(u) }

// Waiter is a request in a Queue.
type Waiter[T any] struct {
	Request T
	Class   Class
	Since   seconds
	// Deadline is the last moment at which it could be admitted and still finish in time.
	Deadline seconds
	// Left is closed when its caller has gone.
	Left <-chan struct{}

	older, newer *Waiter[T]
}

// list is the waiters of one class. It is linked through them, so one that leaves is removed in constant time.
type list[T any] struct {
	oldest, newest *Waiter[T]
	length         int
}

// Push adds a waiter that Screen has let by.
func (q *Queue[T]) Push(w *Waiter[T]) {
	l := &q.lists[w.Class]
	if w.older = l.newest; w.older != nil {
		w.older.newer = w
	} else {
		l.oldest = w
	}
	l.newest = w
	l.length++
	q.length++
}

func (q *Queue[T]) remove(w *Waiter[T]) {
	l := &q.lists[w.Class]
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
	w.older, w.newer = nil, nil
	l.length--
	q.length--
}

// Len is how many wait.
func (q *Queue[T]) Len() int { return q.length }

// Extract removes the chosen waiters, and returns them with the highest class first.
func (q *Queue[T]) Extract(chosen func(T) bool) (taken []*Waiter[T]) {
	for c := classes - 1; c >= 0; c-- {
		for next := q.lists[c].oldest; next != nil; {
			w := next
			if next = w.newer; chosen(w.Request) {
				q.remove(w)
				taken = append(taken, w)
			}
		}
	}
	return taken
}

// ahead is how many waiters would be served before a newcomer of class c.
func (q *Queue[T]) ahead(c Class) (count int) {
	for _, l := range q.lists[c:] {
		count += l.length
	}
	return count
}

// highest and lowest are the classes at either end of a queue that is not empty.
func (q *Queue[T]) highest() Class {
	c := Class(classes - 1)
	for q.lists[c].length == 0 {
		c--
	}
	return c
}

func (q *Queue[T]) lowest() (c Class) {
	for q.lists[c].length == 0 {
		c++
	}
	return c
}
