package governor_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// TestMain fixes the seed. -rapid.seed and -rapid.checks on the command line override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "600", "rapid.steps": "80", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// modelCall is what the shim and the server know of a call.
type modelCall struct {
	Request
	origin, path string
	number       int
	// settled counts how often the caller was answered.
	settled                       int
	attempt, reading, forgotten   bool
	superseded, copied, delivered bool
	sentAt                        Millis
	// outcomes is how many the shim has for it: the one reported, and the one set aside.
	outcomes [2]bool
	// done means that the outbox has had its last verdict.
	done bool
}

// limited is what a pause is sure to cover.
func (c *modelCall) limited() string { return fmt.Sprint(c.origin, c.path, c.Flags&Write) }

// model checks every action against the rules, knowing nothing of how the governor works.
type model struct {
	t         *rapid.T
	g         *Governor
	config    Config
	now       Millis
	calls     []*modelCall
	byID      map[ID]*modelCall
	paused    map[string]Millis // by origin and path
	starts    map[string][]Millis
	suspended map[string]bool
	// calm is true until a server has said anything, or an attempt may have timed out, that could hold a call back.
	calm bool
}

func TestProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := Config{
			Concurrency: rapid.IntRange(0, 3).Draw(t, "concurrency"), MaxQueue: rapid.SampledFrom([]int{0, 3, 100}).Draw(t, "maxQueue"),
			RateLimit: rapid.SampledFrom([]int{0, 0, 3}).Draw(t, "rate"), RateIntervalMs: 500, Seed: rapid.Uint64().Draw(t, "seed"),
		}
		m := &model{t: t, g: New(config), config: config, byID: map[ID]*modelCall{}, paused: map[string]Millis{}, starts: map[string][]Millis{}, suspended: map[string]bool{}, calm: true}
		kindly := rapid.Bool().Draw(t, "kindly")
		t.Repeat(map[string]func(*rapid.T){
			"submit":  m.submit,
			"submit2": m.submit,
			"answer":  func(t *rapid.T) { m.answer(t, kindly) },
			"answer2": func(t *rapid.T) { m.answer(t, kindly) },
			"release": func(t *rapid.T) {
				m.release(m.pick(t, func(c *modelCall) bool { return c.delivered }), Body(rapid.IntRange(0, 2).Draw(t, "body")))
			},
			"abort": func(t *rapid.T) { m.g.Abort(m.pick(t, func(*modelCall) bool { return true }).ID) },
			"proceed": func(t *rapid.T) {
				m.g.Update(m.pick(t, func(c *modelCall) bool { return c.Flags&Held != 0 && !c.done }).ID, 0, Default)
			},
			"written": func(t *rapid.T) {
				m.g.Written(&m.pick(t, func(c *modelCall) bool { return c.Flags&Write != 0 }).Request)
			},
			"page": func(t *rapid.T) {
				m.g.HearPage(rapid.SampledFrom([]string{"https://a", "https://b"}).Draw(t, "origin"), "backpressure:level=0")
			},
			"key": func(t *rapid.T) {
				order := Order(rapid.IntRange(0, int(Resume)).Draw(t, "order"))
				m.steer(order, rapid.SampledFrom([]string{"a", "b", "s", "g", ""}).Draw(t, "key"))
			},
			"wait": func(t *rapid.T) { m.wait(rapid.SampledFrom([]Millis{1, 40, 350, 490, 2000, 40_000}).Draw(t, "ms")) },
			"":     func(*rapid.T) { m.drain() },
		})
		m.finish()
	})
}

func (m *model) live(keep func(*modelCall) bool) []*modelCall {
	return slices.DeleteFunc(slices.Clone(m.calls), func(c *modelCall) bool { return c.forgotten || !keep(c) })
}

func (m *model) pick(t *rapid.T, keep func(*modelCall) bool) *modelCall {
	calls := m.live(keep)
	if len(calls) == 0 {
		t.Skip("no such call")
	}
	return calls[rapid.IntRange(0, len(calls)-1).Draw(t, "call")]
}

func (m *model) submit(t *rapid.T) {
	c := &modelCall{
		number: len(m.calls), origin: rapid.SampledFrom([]string{"https://a", "https://a", "https://b"}).Draw(t, "origin"),
		path: rapid.SampledFrom([]string{"/x", "/x", "/y", "/items/1", "/items/2"}).Draw(t, "path"),
	}
	r := sim.Plain("")
	r.URL = c.origin + c.path
	for r.ID = 1; m.byID[r.ID] != nil; {
		r.ID++
	}
	r.Priority = Priority(rapid.IntRange(0, 2).Draw(t, "priority"))
	r.Latest = rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "latest")
	r.Serial = rapid.SampledFrom([]string{"", "", "", "s"}).Draw(t, "serial")
	r.Group = rapid.SampledFrom([]string{"", "", "g"}).Draw(t, "group")
	r.DebounceMs = rapid.SampledFrom([]Millis{0, 100, Default}).Draw(t, "debounce")
	r.TimeoutMs = rapid.SampledFrom([]Millis{Default, Default, 500}).Draw(t, "timeout")
	r.AttemptTimeoutMs = rapid.SampledFrom([]Millis{Default, Default, Default, 200}).Draw(t, "attemptTimeout")
	switch rapid.IntRange(0, 7).Draw(t, "kind") {
	case 0, 1:
		r.Variant = "v"
	case 2, 3:
		r.Method, r.Flags = "PUT", Write|Ordered|Collapsible|Light
	case 4:
		r.Method, r.Flags = "POST", Write|rapid.SampledFrom([]Flags{0, Collapsible, Keyed | Held | Collapsible}).Draw(t, "flags")
	case 7:
		r.Method, r.Flags, r.TimeoutMs = "PUT", Write|Ordered|Collapsible|Light|Keyed|Held|Durable, Default
	case 5:
		r.Flags, r.URL, c.origin, r.Retries = Task, "", "tasks", rapid.IntRange(0, 1).Draw(t, "retries")
	}
	c.Request = *r
	for _, older := range m.calls {
		older.superseded = older.superseded || r.Latest != "" && older.Latest == r.Latest && (r.Flags|older.Flags)&Write == 0
	}
	m.calls, m.byID[r.ID] = append(m.calls, c), c
	before, _ := m.g.Counts()
	m.g.Submit(r)
	m.drain()
	after, _ := m.g.Counts()
	stored := len(m.live(func(c *modelCall) bool { return c.Flags&Durable != 0 }))
	require.LessOrEqual(t, after, max(before+1, m.config.MaxQueue+stored), "the queue is bounded")
	require.True(t, stored > 0 || after <= max(before, m.config.MaxQueue), "the queue is bounded")
}

func (m *model) answer(t *rapid.T, kindly bool) {
	c := m.pick(t, func(c *modelCall) bool { return c.attempt })
	o := Outcome{Status: 200, Facts: rapid.SampledFrom([]Facts{0, 0, Oversize}).Draw(t, "facts")}
	if c.Flags&Write != 0 {
		o.Facts = 0
	} else if c.Flags&Task == 0 && rapid.IntRange(0, 3).Draw(t, "level") == 0 {
		o.Fields = "backpressure:level=0.1"
	}
	switch {
	case c.Flags&Task != 0:
		o.Status = rapid.SampledFrom([]int{Returned, Threw}).Draw(t, "end")
	case !kindly:
		m.calm = false
		o.Status = rapid.SampledFrom([]int{200, 200, 429, 429, 503, 502, 500, NetworkError}).Draw(t, "status")
		if seconds := rapid.SampledFrom([]int{0, 0, 1, 5, 200}).Draw(t, "retryAfter"); seconds > 0 && (o.Status == 429 || o.Status == 503) {
			o.Fields = fmt.Sprint("retry-after:", seconds)
			m.paused[c.limited()] = max(m.paused[c.limited()], m.now+1000*float64(seconds))
		} else if o.Status > 0 && rapid.Bool().Draw(t, "quota") {
			o.Fields = fmt.Sprint("ratelimit:limit=5, reset=2, remaining=", rapid.IntRange(0, 4).Draw(t, "remaining"))
		}
	}
	c.outcomes[0] = true
	m.g.Finish(c.ID, &o)
}

func (m *model) release(c *modelCall, body Body) {
	c.reading = c.reading && body == Streaming && m.config.Concurrency > 0
	m.g.Release(c.ID, body)
}

func (m *model) steer(order Order, key string) {
	if order == Resume && key == "" {
		clear(m.suspended)
	} else if order >= Pause {
		m.suspended[key] = order == Pause
	}
	for _, c := range m.calls {
		if order < Flush && key != "" && slices.Contains(c.keys(), key) {
			c.Priority = Priority(order)
		}
	}
	m.g.Steer(order, key)
}

// keys are those that steer a call, the empty one among them.
func (c *modelCall) keys() []string { return []string{"", c.Latest, c.Serial, c.Group} }

func (m *model) isSuspended(c *modelCall) bool {
	return slices.ContainsFunc(c.keys(), func(key string) bool { return m.suspended[key] })
}

func (m *model) wait(lengthMs Millis) {
	if len(m.live(func(c *modelCall) bool { return c.TimeoutMs > 0 || c.AttemptTimeoutMs > 0 })) > 0 {
		m.calm = false
	}
	for end := m.now + lengthMs; m.now < end; {
		require.Greater(m.t, m.g.WakeAt(), m.now, "a timer that is already due would spin")
		m.now = min(end, m.g.WakeAt())
		m.g.Advance(m.now)
		m.drain()
	}
}

func (m *model) drain() {
	for a, ok := m.g.Next(); ok; a, ok = m.g.Next() {
		c := m.byID[a.Call]
		require.NotNil(m.t, c, "an action after Forget: %+v", a)
		switch a.Kind {
		case Start:
			m.started(c)
		case Copy:
			c.copied, c.outcomes[0] = true, m.byID[ID(a.Value)].outcomes[0]
		case Swap:
			c.outcomes[0], c.outcomes[1] = c.outcomes[1], c.outcomes[0]
		case Judge:
			require.False(m.t, c.done, "a verdict after the last")
			if c.done = a.Code >= Accepted; a.Code == Replaced {
				c.settled++
			}
		case Deliver:
			require.True(m.t, c.outcomes[0], "there is no outcome to deliver")
			require.Zero(m.t, c.Flags&Durable)
			require.False(m.t, c.superseded, "a stale read was delivered")
			c.settled++
			c.reading, c.attempt, c.delivered = c.attempt && !c.copied, false, true
		case Reject:
			require.True(m.t, c.Flags&Durable == 0 || a.Code == CodeAborted || a.Code == CodeCancelled, "a stored write was given up")
			if !c.delivered {
				c.settled++
			}
		case Discard:
			c.attempt, c.reading, c.outcomes[0] = false, false, false
		case Forget:
			require.False(m.t, c.attempt, "forgotten with an attempt under way")
			require.Equal(m.t, 1, c.settled, "every call settles exactly once")
			c.forgotten, c.reading = true, false
			delete(m.byID, a.Call)
		}
	}
	m.checkNothingIsLeftWaiting()
}

func (m *model) slotsUsed(origin string) int {
	return len(m.live(func(c *modelCall) bool { return c.origin == origin && (c.attempt || c.reading) }))
}

// ordered reports whether two calls must not overlap.
func ordered(a, b *modelCall) bool {
	return a.Serial != "" && a.Serial == b.Serial || a.Flags&b.Flags&Ordered != 0 && a.URL == b.URL ||
		a.Flags&b.Flags&Write != 0 && a.Latest != "" && a.Latest == b.Latest
}

func (m *model) started(c *modelCall) {
	require.False(m.t, c.attempt || c.delivered)
	// A shared read whose own caller has left goes for its followers.
	require.False(m.t, m.isSuspended(c) && c.settled == 0, "a start while the app has paused it")
	require.GreaterOrEqual(m.t, m.now, m.paused[c.limited()], "a start inside a pause")
	if m.config.Concurrency > 0 {
		require.Less(m.t, m.slotsUsed(c.origin), m.config.Concurrency, "a start past the slots")
	}
	m.starts[c.origin] = append(m.starts[c.origin], m.now)
	if times, limit := m.starts[c.origin], m.config.RateLimit; limit > 0 && len(times) > limit {
		require.GreaterOrEqual(m.t, m.now-times[len(times)-1-limit], m.config.RateIntervalMs, "a start past the rate")
	}
	for _, other := range m.calls {
		if other != c && ordered(c, other) {
			stuck := other.Serial == "" && other.Flags&Durable == 0 && m.now >= other.sentAt+StuckMs
			require.False(m.t, other.attempt && !stuck, "ordered calls overlap")
			// Collapsing moves a write behind those to other URLs on its key.
			moved := c.Flags&Collapsible != 0 && c.Latest != "" && c.URL != other.URL && (c.Serial == "" || c.Serial != other.Serial)
			require.False(m.t, other.number > c.number && other.delivered && !moved, "an ordered call goes after a later one")
		}
	}
	c.attempt, c.sentAt = true, m.now
}

func (m *model) checkNothingIsLeftWaiting() {
	_, inFlight := m.g.Counts()
	require.Equal(m.t, m.slotsUsed("https://a")+m.slotsUsed("https://b")+m.slotsUsed("tasks"), inFlight)
	slots := m.config.Concurrency
	if slots == 0 {
		slots = DefaultSlots
	}
	for _, c := range m.live(func(c *modelCall) bool { return !c.attempt && c.settled == 0 }) {
		why := m.g.Why(c.ID)
		require.NotEqual(m.t, NotWaiting, why)
		if why == ForApp {
			require.True(m.t, m.isSuspended(c), "suspended with no pause")
		} else if m.calm && m.config.RateLimit == 0 {
			require.LessOrEqual(m.t, why, ForSlot, "held back with no cause")
		}
		reserved := 0
		if c.Priority != High && slots >= 3 {
			reserved = 1
		}
		if why == ForSlot {
			require.GreaterOrEqual(m.t, m.slotsUsed(c.origin), slots-reserved, "a free slot and an eligible call, but no start")
		}
		if why == ForOrder {
			require.NotEmpty(m.t, m.live(func(o *modelCall) bool { return o != c && !o.delivered && ordered(o, c) }), "blocked by nothing")
		}
	}
}

// finish lets the server recover, and checks that everything then ends.
func (m *model) finish() {
	m.steer(Resume, "")
	for range 1000 {
		for _, c := range m.live(func(*modelCall) bool { return true }) {
			switch {
			case c.forgotten:
			case c.done:
				m.g.Abort(c.ID)
			case c.attempt && c.Flags&Task != 0:
				c.outcomes[0] = true
				m.g.Finish(c.ID, &Outcome{Status: Returned})
			case c.attempt:
				c.outcomes[0] = true
				m.g.Finish(c.ID, &Outcome{Status: 200})
			case c.delivered:
				m.release(c, Read)
			case m.g.Why(c.ID) == ForStorage:
				m.g.Update(c.ID, 0, Default)
			}
			m.drain()
		}
		if len(m.byID) == 0 {
			break
		}
		m.wait(1000)
	}
	require.Empty(m.t, m.byID, "every call ends")
	waiting, inFlight := m.g.Counts()
	require.Zero(m.t, waiting+inFlight)
	require.InDelta(m.t, Never, m.g.WakeAt(), 0)
}
