package governor

import (
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
	"github.com/flyball/flyball/wasm/internal/reach"
)

const manyQueues = 8

// A queue holds the calls of a scope that the same things hold back, so that only the front of each need be looked at.
// What holds a call back changes as evidence comes in. Calls move when they reach the front, or when their queue closes.
type queue struct {
	queueKey
	lanes [priorities]lane
	size  int
	// version is that of the table of limits, and closedUntil and probes those of its limit, when it was last reviewed.
	version     uint64
	closedUntil Millis
	probes      int
	node        list.Node[*queue]
}

type queueKey struct {
	cover    reach.Cover
	standing limit.Standing
	// job means that its calls came with more than a screenful.
	job bool
	// crowded is the level of its calls' route, while that is high enough to cut slots.
	crowded *level
	nesting Flags
}

// lane is the queued calls of one priority, in sequence.
type lane struct {
	list.List[*call]
	// cursor is the last call put in out of turn. Such calls come in runs, so the next search starts there.
	cursor *call
}

func (l *lane) insert(c *call) {
	previous := l.Tail
	if previous != nil && previous.Item.sequence > c.sequence {
		previous = nil
		next := l.Head
		if at := l.cursor; at != nil && at.place.List == &l.List && at.sequence < c.sequence {
			next = &at.place
		}
		for ; next.Item.sequence < c.sequence; next = next.Next {
			previous = next
		}
		l.cursor = c
	}
	l.InsertAfter(previous, &c.place, c)
}

func (g *Governor) keyOf(c *call) (key queueKey) {
	s := c.scope
	if key.nesting = c.flags & (Nested | MayBeNested); s.tasks {
		return key
	}
	key.standing, key.job = c.standing(), c.sequence <= s.slots.jobThrough
	if !s.limits.Empty() {
		key.cover = s.limits.Cover(c.key, g.now)
	}
	if s.levels != nil {
		key.crowded = s.levels.crowded(c.route(), g.now)
	}
	return key
}

// standing says how far a guess may hold a call back.
func (c *call) standing() limit.Standing {
	switch {
	case c.retry.last:
		return limit.Last
	case c.alone && c.retry.attempts == 0:
		return limit.Alone
	case c.alone || c.retry.limit == 0 || c.flags&OneShot != 0:
		return limit.Unguessed
	case c.retry.attempts == 0 && c.sequence > c.scope.slots.jobThrough && !c.looping:
		return limit.Screenful
	}
	return limit.Backlog
}

func (c *call) demand() limit.Demand {
	return limit.Demand{Standing: c.standing(), High: c.priority == High, Cost: c.cost, MadeAt: c.madeAt, Waiting: c.scope.queued, Untried: c.scope.untried > 0}
}

func (g *Governor) enqueue(c *call) {
	s := c.scope
	if c.retry.attempts == 0 {
		g.sequence++
		if c.sequence = g.sequence; c.flags&Durable != 0 && g.skipsRound(c) {
			return
		}
		g.arrive(c, max(c.madeAt, c.notBefore))
	}
	key := g.keyOf(c)
	if c.priority == High && c.retry.attempts == 0 {
		s.slots.reserve.Mark(g.now)
		if r := key.cover.Reach; r != nil {
			r.Expect(g.now)
		}
	}
	g.lineUp(c, &key)
}

// lineUp places a call whose turn has not come. Every dispatch looks at each queue, and some servers keep a count
// for each of hundreds of paths. So from manyQueues on, a call under a limit that is giving no trouble waits with
// those under none, and moves when it reaches the front.
func (g *Governor) lineUp(c *call, key *queueKey) {
	if r := key.cover.Reach; r != nil && c.scope.queues.Size >= manyQueues && !r.Troubled(g.now) {
		key.cover = reach.Cover{}
	}
	g.place(c, key)
}

// place puts a call in a queue, unless it could not leave there in time.
func (g *Governor) place(c *call, key *queueKey) {
	if key.cover.Reach != nil && g.turnAway(c, key.cover) {
		return
	}
	s := c.scope
	g.enter(c, queued)
	n := s.queues.Head
	for n != nil && n.Item.queueKey != *key {
		n = n.Next
	}
	if n == nil {
		q := s.spare
		if s.spare = nil; q == nil {
			q = &queue{}
		}
		q.queueKey, q.version, q.closedUntil, n = *key, s.limits.Version, 0, &q.node
		s.queues.InsertAfter(s.queues.Tail, n, q)
	}
	c.queue = n.Item
	c.queue.lanes[c.priority].insert(c)
	c.queue.size++
	s.queued++
	if c.retry.attempts == 0 {
		s.untried++
	}
	if c.place.Previous == nil || key.nesting != 0 { // behind another call, it changes nothing
		g.touch(s)
	}
}

// tooLong reports whether the server has asked for a longer wait than a call allows, and until when.
func (g *Governor) tooLong(c *call, r *reach.Reach) (until Millis, too bool) {
	d := c.demand()
	until = r.StatedUntil(&d, g.now)
	return until, until > g.now && (until >= c.deadline || until-g.now > c.retry.patience())
}

// turnAway ends a call's wait under a cover that is closed for longer than the call will wait. Behind a wall, only
// the untried part of a job is rejected, and only if nothing has succeeded since. Any other call has one last attempt, and the server's own answer.
func (g *Governor) turnAway(c *call, cover reach.Cover) bool {
	r := cover.Reach
	until, too := g.tooLong(c, r)
	switch {
	case too && !cover.Doubtful(g.now):
		g.putOff(c, CodePaused, until)
	case c.retry.last || !r.Holds(c.standing()) || !r.Outlasts(r.GiveUpAt(c.madeAt, c.retry.patienceMs)):
		return false
	case c.retry.attempts == 0 && c.sequence <= c.scope.slots.jobThrough && c.standing() == limit.Backlog && c.scope.passedAt < r.WalledAt():
		if !r.Sure(r.GiveUpAt(c.madeAt, c.retry.patienceMs)) {
			return false
		}
		g.putOff(c, CodeCircuitOpen, max(until, g.now+retryAdviceMs))
	default:
		c.retry.last = true
		key := g.keyOf(c)
		g.place(c, &key)
	}
	g.slice.count(g.now)
	return true
}

// review goes through a closed queue's calls, once for each change, to move those that it no longer covers and to
// turn away those that cannot wait. It reports whether it did.
func (g *Governor) review(s *scope, q *queue) bool {
	r, d := q.cover.Reach, limit.Demand{Standing: q.standing, Cost: q.front().cost}
	until, probes := r.StatedUntil(&d, g.now), r.Probes()
	if until <= g.now || q.cover.Doubtful(g.now) {
		until = 0
	}
	moved := q.version != s.limits.Version
	if moved {
		at, _ := r.OpensAt(&d, g.now)
		moved = at > g.now
	}
	changed := until != 0 && until != q.closedUntil || probes != q.probes && r.Walled()
	if q.closedUntil, q.probes = until, probes; !moved && !changed {
		return false
	}
	version := s.limits.Version
	for p := range q.lanes {
		for n := q.lanes[p].Head; n != nil; {
			c := n.Item
			n = n.Next
			if key := g.keyOf(c); key != q.queueKey {
				g.slice.count(g.now)
				g.place(c, &key)
			} else {
				g.turnAway(c, q.cover)
			}
			if g.slice.resumeAt() > g.now {
				q.closedUntil, q.probes = 0, -1
				return true
			}
		}
	}
	q.version = version
	return true
}

func (q *queue) front() *call {
	for p := range q.lanes {
		if c := q.lanes[p].First(); c != nil {
			return c
		}
	}
	return nil
}

// pickProbe picks the call to send at a wall: of those that have been tried least, the newest. Every other probe is the
// oldest, and once the wall has lasted, one on a route that has not failed comes first, since calls that are alike
// are often broken alike.
func (s *scope) pickProbe(first *call) *call {
	best, r := first, first.queue.cover.Reach
	newest := r.Probes()%2 == 0
	rank := func(c *call) int {
		if r.Probes() >= lastingProbes && r.Fails(c.key.Path) {
			return 2*c.retry.attempts + 1
		}
		return 2 * c.retry.attempts
	}
	least := rank(best)
	s.queues.Each(func(q *queue) {
		if q.cover.Reach != r || q.standing > limit.Screenful || q.crowded != first.queue.crowded {
			return
		}
		lane := &q.lanes[first.priority]
		n := lane.Head
		if newest {
			n = lane.Tail
		}
		for n != nil {
			c := n.Item
			tried := rank(c)
			if tried < least || tried == least && c.sequence > best.sequence == newest {
				best, least = c, tried
			}
			switch {
			case tried == 0:
				return
			case newest:
				n = n.Previous
			default:
				n = n.Next
			}
		}
	})
	return best
}

// lastingProbes is more than it takes to pass the wall of most rate limits.
const lastingProbes = 6
