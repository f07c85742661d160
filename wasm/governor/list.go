package governor

// list is a doubly linked list whose nodes live inside its items, so that joining and leaving allocate nothing.
type list[T any] struct {
	head, tail *node[T]
	size       int
}

type node[T any] struct {
	previous, next *node[T]
	list           *list[T]
	item           *T
}

func (l *list[T]) first() *T { return l.head.get() }
func (l *list[T]) last() *T  { return l.tail.get() }

func (l *list[T]) pushBack(n *node[T], item *T) { l.insertAfter(l.tail, n, item) }

// insertAfter puts n, which must be in no list, after previous, or at the front if that is nil.
func (l *list[T]) insertAfter(previous, n *node[T], item *T) {
	n.list, n.item, n.previous = l, item, previous
	if previous == nil {
		n.next, l.head = l.head, n
	} else {
		n.next, previous.next = previous.next, n
	}
	if n.next == nil {
		l.tail = n
	} else {
		n.next.previous = n
	}
	l.size++
}

func (n *node[T]) get() *T {
	if n == nil {
		return nil
	}
	return n.item
}

// unlink takes n out of its list, if it is in one.
func (n *node[T]) unlink() {
	l := n.list
	if l == nil {
		return
	}
	if n.previous == nil {
		l.head = n.next
	} else {
		n.previous.next = n.next
	}
	if n.next == nil {
		l.tail = n.previous
	} else {
		n.next.previous = n.previous
	}
	n.previous, n.next, n.list = nil, nil, nil
	l.size--
}

// each visits the items in order. The visit may unlink its own item, and no other.
func (l *list[T]) each(visit func(*T)) {
	for n := l.head; n != nil; {
		item := n.item
		n = n.next
		visit(item)
	}
}
