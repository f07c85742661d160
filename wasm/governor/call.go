package governor

import (
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
	"github.com/flyball/flyball/wasm/internal/order"
	"github.com/flyball/flyball/wasm/internal/reach"
)

const (
	// AbandonMs is how long a sent write whose caller has left may go on holding its keys and its slot.
	AbandonMs = 30_000
	// MaxLingering bounds the delivered calls whose bodies may still be read. Past it the oldest is forgotten,
	// and can no longer be superseded or timed out.
	MaxLingering = 1024
)

type state uint8

// Each state that waits, or that holds a slot, has that bit.
const (
	waiting state = 1 << 4
	inSlot  state = 1 << 5

	held      = waiting | 1 // for the outbox
	sleeping  = waiting | 2 // debouncing or backing off
	blocked   = waiting | 3 // behind an earlier call on one of its lines
	joined    = waiting | 4 // a follower of another call
	queued    = waiting | 5
	suspended = waiting | 6 // the app has paused one of its keys
	sent      = inSlot | 1
	reading   = inSlot | 2
	// lingering has been delivered and holds nothing, but its body can still be superseded or time out.
	lingering state = 1
	done      state = 2
	// streaming has given up its slot, but counts against a limit on connections.
	streaming state = 3
)

type call struct {
	id       ID
	flags    Flags
	state    state
	priority Priority
	// settled means that the caller has been rejected, though the call goes on for its followers or its keys.
	settled bool
	// sequence is the order of calls, and from when one is first queued, the order of the queue.
	sequence uint64

	scope *scope
	key   reach.Key
	queue *queue // nil unless it is queued
	cost  float64
	// alone means that it was made by itself, and looping that it took the place of one that had just succeeded.
	alone, looping bool

	madeAt           Millis
	waitingSince     Millis
	notBefore        Millis
	debounceFrom     Millis // when the unbroken run of calls on its key began
	deadline         Millis
	attemptTimeoutMs Millis
	attemptDeadline  Millis
	stuckAt          Millis // when its attempt stops holding back the writes behind it
	timer            timer

	retry   retryState
	attempt reach.Attempt
	ties    *order.Ties // nil for a call with no key, no order and no sharing

	// place is in a lane while queued, or the lingering list.
	place     list.Node[*call]
	backlog   list.Node[*call]
	evictable list.Node[*call]
}

func (c *call) is(flags Flags) bool { return c.flags&flags != 0 }
func (c *call) untried() bool       { return c.retry.attempts == 0 && !c.is(Repeated) }
func (s state) waits() bool         { return s&waiting != 0 }

func (g *Governor) find(id ID) *call {
	if int(id) < len(g.calls) && g.calls[id].state != done {
		return g.calls[id]
	}
	return nil
}

// Submit adds a call. Calls that are [Sent] or [Delivered] must come in the order they were made, like any others.
func (g *Governor) Submit(r *Request) {
	for int(r.ID) >= len(g.calls) {
		g.calls = append(g.calls, &call{state: done})
	}
	origin, key := "", reach.Key{}
	if r.Flags&Task == 0 {
		origin, key = r.split()
	}
	c, s, madeAt := g.calls[r.ID], g.scopeOf(r, origin), g.now-r.AgeMs
	if key.Path != s.lastPath {
		s.lastPath = ascii.Clone(key.Path)
	}
	key.Path = s.lastPath
	g.sequence++
	*c = call{}
	c.id, c.flags, c.priority, c.sequence, c.scope, c.key, c.timer.call = r.ID, r.Flags, r.Priority, g.sequence, s, key, c
	c.deadline, c.attemptTimeoutMs = madeAt+orDefault(r.TimeoutMs, Never), orDefault(r.AttemptTimeoutMs, Never)
	c.retry.limit, c.madeAt, c.cost = r.Retries, madeAt, r.Cost
	c.retry.baseDelayMs, c.retry.patienceMs = orDefault(r.BaseDelayMs, defaultBaseDelayMs), r.PatienceMs
	if c.flags&Write == 0 || c.flags&Keyed != 0 || r.Method == "PUT" {
		c.flags |= repeatable
	}
	if r.Method == "DELETE" {
		c.flags |= repeatable | deletes
	}
	s.calls++
	s.arrivals.mark(g.now, arrivalSpanMs)

	if r.Latest != "" || r.Serial != "" || r.Group != "" || r.Variant != "" || c.flags&Write != 0 {
		g.tie(c, r, origin, madeAt)
	}
	if c.flags&(Sent|Delivered) != 0 {
		g.adopt(c, r.AttemptAgeMs)
		return
	}
	if c.ties != nil {
		g.displace(c)
	}
	g.advance(c)
	if g.waiting-g.stored > g.config.MaxQueue && !c.is(Durable) {
		g.dispatch(c.scope)
		g.makeRoom(c)
	}
}

// adopt takes over a call that was started before the governor existed.
func (g *Governor) adopt(c *call, attemptAgeMs Millis) {
	g.arrive(c, c.madeAt)
	if c.scope.slots.adaptive {
		c.scope.took(c, g.now-attemptAgeMs)
	}
	g.attemptBegan(c, g.keyOf(c).cover, false, g.now-attemptAgeMs)
	if c.is(Delivered) {
		g.attemptEnded(c, &abandoned)
		g.delivered(c, true)
	}
}

// makeRoom brings the queue back within its bound after newcomer joined it.
func (g *Governor) makeRoom(newcomer *call) {
	if g.waiting-g.stored <= g.config.MaxQueue || !newcomer.state.waits() {
		return
	}
	for p := Low; p > newcomer.priority; p-- {
		if victim := g.evictable[p].Last(); victim != nil {
			g.refuse(victim, CodeQueueFull, g.now)
			return
		}
	}
	g.leave(newcomer, CodeQueueFull)
}

// Update takes a change in whether a call is [Held]. Unless waitMs is [Default], a [Durable] call that is waiting also
// begins a new round after that long; after 0, as if it were new.
func (g *Governor) Update(id ID, flags Flags, waitMs Millis) {
	c := g.find(id)
	if c == nil {
		return
	}
	if c.flags = c.flags&^Held | flags&Held; !c.state.waits() || c.state == joined {
		return
	}
	if waitMs == 0 {
		c.retry.rounds = 0
	}
	if waitMs >= 0 {
		g.beginRound(c, g.now+waitMs, g.now+waitMs)
	}
	if c.ties != nil {
		g.displace(c)
	}
	g.resume(c)
}

// advance moves a call that is not queued or sent as far towards the queue as it can go.
func (g *Governor) advance(c *call) {
	if c.flags&followsLevel != 0 && c.notBefore <= g.now {
		g.dropProbe(c.scope)
	}
	switch {
	case c.flags&Held != 0:
		g.enter(c, held)
	case c.flags&outdated != 0 && c.retry.attempts > 0:
		g.giveUp(c)
	case c.notBefore > g.now:
		g.enter(c, sleeping)
	case c.ties == nil:
		g.enqueue(c)
	case c.ties.Paused():
		g.enter(c, suspended)
		g.disband(c)
	case !c.ties.First():
		g.enter(c, blocked)
	case !g.share(c):
		g.enqueue(c)
	}
}

// enter changes a call's state, and with it every count, list and timer that follows from the state.
func (g *Governor) enter(c *call, next state) {
	previous, s := c.state, c.scope
	c.state = next
	if c.place.List != nil {
		c.place.Unlink()
	}
	if previous == queued {
		c.queue.size--
		s.queued--
		if c.retry.attempts == 0 {
			s.untried--
		}
		c.queue = nil
	}
	if changed := previous ^ next; changed&waiting != 0 && next&waiting != 0 {
		g.waiting++
		if c.flags&Durable != 0 {
			g.stored++
		}
		c.waitingSince = g.now
		s.backlog.InsertAfter(s.backlog.Tail, &c.backlog, c)
		g.markEvictable(c)
	} else if changed&waiting != 0 {
		g.waiting--
		if c.flags&Durable != 0 {
			g.stored--
		}
		c.backlog.Unlink()
		c.evictable.Unlink()
	}
	freed := previous&inSlot != 0 && next&inSlot == 0
	if freed {
		g.inFlight--
		s.inFlight--
	} else if next&inSlot != 0 && previous&inSlot == 0 {
		g.inFlight++
		s.inFlight++
	}
	if freed && next != streaming || previous == streaming {
		s.limits.End(&c.attempt, g.now)
	}
	if s.dirty.List == nil && (freed || previous == queued || previous == streaming) {
		g.touch(s)
	}
	if c.timer.position != 0 || next == sleeping || c.deadline < Never || c.attemptTimeoutMs < Never || c.ties != nil {
		g.arm(c)
	}
}

// markEvictable lists a waiting call among those that may make room in a full queue, if it is one.
func (g *Governor) markEvictable(c *call) {
	if c.evictable.List != nil {
		c.evictable.Unlink()
	}
	if evictable := &g.evictable[c.priority]; c.state&waiting != 0 && c.priority != High && c.flags&Write == 0 && (c.ties == nil || !c.ties.Ordered()) {
		evictable.InsertAfter(evictable.Tail, &c.evictable, c)
	}
}

func (g *Governor) arm(c *call) {
	at := c.deadline
	switch c.state {
	case sleeping:
		at = min(at, c.notBefore)
		if c.retry.askedUntil > g.now {
			at = min(at, g.now+longestSleepMs)
		}
	case sent:
		at = min(at, c.attemptDeadline, c.stuckAt)
	case done:
		at = Never
	}
	g.timers.set(&c.timer, at)
}

// expire handles a call's timer.
func (g *Governor) expire(c *call) {
	switch {
	case c.deadline <= g.now:
		if c.unanswered(g.now) {
			g.attemptEnded(c, &limit.Answer{Result: limit.Failed})
		}
		g.slice.count(g.now)
		g.leave(c, CodeTimeout)
	case c.state == sleeping:
		g.advance(c)
	case c.attemptDeadline > g.now:
		g.unstick(c)
	default:
		g.attemptTimedOut(c)
	}
}

// unanswered reports whether a call's timeout ends an attempt that counts against the server: one that had most of
// the call's time, or that follows other failures.
func (c *call) unanswered(now Millis) bool {
	f := &c.attempt
	if c.state != sent || c.settled || c.mustFinish(CodeTimeout) || c.ties.Followed() {
		return false
	}
	return now-f.SentAt > f.SentAt-c.waitingSince || f.Reach != nil && f.Reach.Troubled(now)
}

// Why returns the reason that a call is waiting.
func (g *Governor) Why(id ID) Reason {
	c := g.find(id)
	if c == nil {
		return NotWaiting
	}
	switch c.state {
	case held:
		return ForStorage
	case sleeping:
		if c.untried() {
			return ForDebounce
		}
		if c.retry.askedUntil > g.now {
			return ForPause
		}
		return ForBackoff
	case blocked:
		return ForOrder
	case joined:
		return ForLeader
	case suspended:
		return ForApp
	case queued:
		if w := g.waitOf(c); w.until > g.now {
			return w.reason
		}
		return ForSlot
	}
	return NotWaiting
}
