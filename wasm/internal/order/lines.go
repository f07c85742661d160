// Package order says which calls must wait for each other, which replace each other, and which share a request.
//
// A call has a ticket on up to three lines: its latest key, its serial key and its URL. It may be sent when it is
// first on all of them, where neighbours that write disjoint ranges of a URL count as one. Every line is in call
// order, so the oldest call is first on all of its own and there can be no deadlock. The package knows calls only by
// their IDs, and leaves it to its caller to act.
package order

import (
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/list"
)

// ID names a call. 0 is none.
type ID uint32

// Call is what can bind a call to others. Its strings are copied where they are kept.
type Call struct {
	ID    ID
	Write bool
	// Ordered keeps call order with the other Ordered calls to its Resource.
	Ordered bool
	// Collapsible may replace, and be replaced by, a write like it with its Latest key. Both or neither are Durable.
	Collapsible, Durable     bool
	Method, Origin, Resource string
	// Range is a PUT's Content-Range, or empty.
	Range string
	// Latest, Serial and Group are keys, and Variant is all else that a shared read must have in common. Empty means none.
	Latest, Serial, Group, Variant string
	// Credential is who makes the call. Writes with different ones never collapse.
	Credential string
	// Private means that a read supersedes only one with the same Credential.
	Private bool
}

func (c *Call) whole() bool { return c.Method == "DELETE" || c.Method == "PUT" && c.Range == "" }

// Book holds the lines of one governor. Its zero value is empty.
type Book struct {
	lines  map[string]*line
	paused list.List[*line]
	shares shares
	joined uint64
	// freed and keyed are results, kept so that asking makes no garbage.
	freed, keyed []ID
}

// A line holds the calls on one key. A key's first byte says what kind of line it is.
type line struct {
	key     string
	tickets list.List[*ticket]
	// pause is in the book's list while the app has paused the key. The line then stays, though it be empty.
	pause list.Node[*line]
}

const (
	readLine      = "r" // reads and tasks with one Latest key
	writeLine     = "w" // writes with one Latest key
	serialLine    = "s"
	groupLine     = "g" // which keeps no order
	urlLine       = "u"
	latestURLLine = "t" // writes with one Latest key and URL
	privateLine   = "p" // Private reads with one Latest key and Credential
)

type ticket struct {
	list.Node[*ticket]
	line *line
	ties *Ties
}

// Ties are what binds one call to others. The methods that only ask also work on nil, a call with no ties.
type Ties struct {
	id     ID
	number uint64

	read, private, group, write, serial, url, latestURL ticket
	keyed, collapsible                                  bool
	// whole means that it replaces or deletes all of its resource.
	whole      bool
	credential string
	// kind is equal for writes with one method, range and durability.
	kind uint32
	span span

	leader    *Ties
	followers list.List[*Ties]
	following list.Node[*Ties]
	sharing   sharing
}

// Join puts a new call on its lines.
func (b *Book) Join(c *Call) *Ties {
	b.joined++
	t := &Ties{id: c.ID, number: b.joined, keyed: c.Serial != "" || c.Latest != "" && c.Write, sharing: newSharing(c)}
	if c.Serial != "" {
		b.join(&t.serial, t, serialLine+c.Serial)
	}
	if c.Group != "" {
		b.join(&t.group, t, groupLine+c.Group)
	}
	if c.Write {
		t.collapsible, t.credential = c.Collapsible, ascii.Clone(c.Credential)
	}
	if c.Ordered {
		t.whole, t.span = c.whole(), parseSpan(c.Range)
		b.join(&t.url, t, urlLine+c.Resource)
		t.joinRun()
	}
	switch {
	case c.Latest == "":
	case c.Write:
		if t.kind = ascii.Hash(c.Method + c.Range); c.Durable {
			t.kind++
		}
		b.join(&t.write, t, writeLine+c.Latest)
		b.join(&t.latestURL, t, latestURLLine+c.Resource+" "+c.Latest)
	default:
		b.join(&t.read, t, readLine+c.Latest)
		if c.Private {
			b.join(&t.private, t, privateLine+c.Latest+" "+c.Credential)
		}
	}
	return t
}

func (b *Book) lineOf(key string) *line {
	l := b.lines[key]
	if l == nil {
		if b.lines == nil {
			b.lines = map[string]*line{}
		}
		l = &line{key: key}
		b.lines[key] = l
	}
	return l
}

func (b *Book) join(t *ticket, ties *Ties, key string) {
	t.line, t.ties = b.lineOf(key), ties
	t.line.tickets.PushBack(&t.Node, t)
}

func (b *Book) leave(t *ticket) {
	if l := t.line; l != nil {
		b.stepOut(t)
		t.line = nil
		b.tidy(l)
	}
}

func (b *Book) tidy(l *line) {
	if l.tickets.Size == 0 && l.pause.List == nil {
		delete(b.lines, l.key)
	}
}

// stepOut unlinks a ticket, and notes the calls that are at the front of its line for that.
func (b *Book) stepOut(t *ticket) {
	next, wasFirst := t.Next, t.Previous == nil
	t.Unlink()
	if !wasFirst || next == nil || t.runsWith(next.Item) {
		return
	}
	for first := next.Item; next != nil && (next.Item == first || first.runsWith(next.Item)); next = next.Next {
		b.freed = append(b.freed, next.Item.ties.id)
	}
}

// Outdate takes a read off its Latest key: it has no caller or body left to supersede.
func (b *Book) Outdate(t *Ties) {
	if t != nil {
		b.freed = b.freed[:0]
		b.leave(&t.read)
		b.leave(&t.private)
	}
}

// Leave lets the calls behind t go on. It returns those that have come to the front of a line, in a slice that is
// valid until the book next changes.
func (b *Book) Leave(t *Ties) []ID {
	b.shares.withdraw(t)
	b.freed = b.freed[:0]
	for _, ticket := range t.orderTickets() {
		b.leave(ticket)
	}
	return b.freed
}

// Requeue moves t to the back of its lines, and returns what Leave would. So that lines stay in one order, the caller
// then does the same for every later call that has yet to be sent.
func (b *Book) Requeue(t *Ties) []ID {
	b.freed = b.freed[:0]
	for _, ticket := range t.orderTickets() {
		if ticket.line != nil {
			b.stepOut(ticket)
			ticket.line.tickets.PushBack(&ticket.Node, ticket)
		}
	}
	b.joined++
	t.number = b.joined
	t.joinRun()
	return b.freed
}

func (t *Ties) orderTickets() [4]*ticket {
	return [...]*ticket{&t.write, &t.serial, &t.url, &t.latestURL}
}

// First reports whether no earlier call must go before this one.
func (t *Ties) First() bool {
	return t.write.Previous == nil && t.serial.Previous == nil && (t.url.Previous == nil || t.url.runsWith(t.url.line.tickets.Head.Item))
}

// Serial reports whether the call is on the line of a Serial key.
func (t *Ties) Serial() bool { return t.serial.line != nil }

// Ordered reports whether later calls may have to wait for this one.
func (t *Ties) Ordered() bool { return t != nil && (t.keyed || t.url.line != nil) }

// Supersedable reports whether a newer read could supersede this one.
func (t *Ties) Supersedable() bool { return t != nil && t.read.line != nil }

// Before returns the call before this one on its Latest key. For a read, that is the one that it supersedes.
func (t *Ties) Before() ID {
	switch {
	case t.private.line != nil:
		return t.private.Previous.Get().id()
	case t.read.line != nil:
		return t.read.Previous.Get().id()
	}
	return t.write.Previous.Get().id()
}

func (t *ticket) id() ID {
	if t == nil {
		return 0
	}
	return t.ties.id
}

func originBucket(origin string) uint32 { return ascii.Hash(origin) % originBuckets }
