// Package list is a doubly linked list whose nodes live inside its items, so that joining and leaving allocate
// nothing. Only this package writes the fields; they are exported because the core is compiled without inlining.
// Items are pointers, so that the module holds one copy of this code for all of them.
package list

// List is empty when zero.
type List[T any] struct {
	Head, Tail *Node[T]
	Size       int
}

// Incomparable, as a blank first field, keeps the code that would compare a large struct out of the module.
type Incomparable [0]func()

// Node is an item's place in at most one list.
type Node[T any] struct {
	_              Incomparable
	Previous, Next *Node[T]
	List           *List[T]
	Item           T
}

// First returns nil for an empty list.
func (l *List[T]) First() T { return l.Head.Get() }

// Last returns nil for an empty list.
func (l *List[T]) Last() T { return l.Tail.Get() }

// PushBack puts n, which must be in no list, at the end.
func (l *List[T]) PushBack(n *Node[T], item T) { l.InsertAfter(l.Tail, n, item) }

// InsertAfter puts n, which must be in no list, after previous, or at the front if that is nil.
func (l *List[T]) InsertAfter(previous, n *Node[T], item T) {
	n.List, n.Item, n.Previous = l, item, previous
	if previous == nil {
		n.Next, l.Head = l.Head, n
	} else {
		n.Next, previous.Next = previous.Next, n
	}
	if n.Next == nil {
		l.Tail = n
	} else {
		n.Next.Previous = n
	}
	l.Size++
}

// Get returns the node's item, or nil for no node.
func (n *Node[T]) Get() (item T) {
	if n != nil {
		item = n.Item
	}
	return item
}

// Unlink takes n out of its list, if it is in one.
func (n *Node[T]) Unlink() {
	l := n.List
	if l == nil {
		return
	}
	if n.Previous == nil {
		l.Head = n.Next
	} else {
		n.Previous.Next = n.Next
	}
	if n.Next == nil {
		l.Tail = n.Previous
	} else {
		n.Next.Previous = n.Previous
	}
	n.Previous, n.Next, n.List = nil, nil, nil
	l.Size--
}

// Each visits the items in order. The visit may unlink its own item, and no other.
func (l *List[T]) Each(visit func(T)) {
	for n := l.Head; n != nil; {
		item := n.Item
		n = n.Next
		visit(item)
	}
}
