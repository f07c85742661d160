package governor_test

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/flyball/flyball/wasm/governor"
)

// epochMs is the wall clock at virtual time 0: part way through a second, as a real one would be.
const epochMs = 1_800_000_000_350

// world runs governors against a server in virtual time.
type world struct {
	now    Millis
	events events
	random *rand.Rand
	serve  server
	// latencyMs is a round trip, of which the server spends workShare on a request that it takes.
	latencyMs Millis
	tabs      []*tab
	requests  []request
	refusals  int
}

type request struct {
	at     Millis
	path   string
	status int
}

// reply is a server's answer. A refusal comes back without the time that work takes.
type reply struct {
	status int
	fields string
	workMs Millis
}

type server func(w *world, path string) reply

func newWorld(seed uint64, latencyMs Millis, serve server) *world {
	return &world{now: 1000, random: rand.New(rand.NewPCG(seed, 1)), serve: serve, latencyMs: latencyMs}
}

func (w *world) after(delayMs Millis, do func()) {
	w.events.count++
	heap.Push(&w.events, event{w.now + delayMs, w.events.count, do})
}

// run goes on until nothing is left to happen, or for an hour.
func (w *world) run() { w.runFor(3_600_000) }

func (w *world) runFor(lengthMs Millis) {
	end := w.now + lengthMs
	for w.events.Len() > 0 && w.events.list[0].at <= end {
		e := heap.Pop(&w.events).(event)
		w.now = e.at
		e.do()
	}
	if w.events.Len() > 0 {
		w.now = end
	}
}

func (w *world) sentTo(path string) (times []Millis) {
	for _, r := range w.requests {
		if r.path == path {
			times = append(times, r.at)
		}
	}
	return times
}

// tab is the shim's part: it carries out a governor's actions.
type tab struct {
	*Governor
	w       *world
	calls   []*result // by ID
	timerAt Millis
	frozen  bool
	facts   Facts
	warned  int
	peak    int
}

// result is what a caller saw.
type result struct {
	path            string
	madeAt, endedAt Millis
	attempts        int
	current         int // the attempt whose answer is awaited, or 0
	status          int
	code            Code
	retryInMs       Millis
	ended, rejected bool
	then            func()
}

func (w *world) open(config Config) *tab {
	if config.MaxQueue == 0 {
		config.MaxQueue = DefaultMaxQueue
	}
	config.Seed = w.random.Uint64()
	t := &tab{Governor: New(config), w: w, calls: []*result{nil}, timerAt: Never}
	w.tabs = append(w.tabs, t)
	t.event(func() {})
	return t
}

func plain(path string) *Request {
	return &Request{
		Method: "GET", URL: "https://api.test" + path, Priority: Auto, Retries: Default, DebounceMs: Default, MaxWaitMs: Default,
		TimeoutMs: Default, AttemptTimeoutMs: Default, BaseDelayMs: Default, PatienceMs: Default,
	}
}

func (t *tab) get(path string, changes ...func(*Request)) *result {
	r := plain(path)
	for _, change := range changes {
		change(r)
	}
	r.ID = ID(len(t.calls))
	c := &result{path: path, madeAt: t.w.now}
	t.calls = append(t.calls, c)
	t.event(func() { t.Submit(r) })
	return c
}

func (t *tab) job(pattern string, size int) (calls []*result) {
	for i := range size {
		calls = append(calls, t.get(fmt.Sprintf(pattern, i+1)))
	}
	return calls
}

func (t *tab) event(report func()) {
	if t.frozen {
		return
	}
	t.Advance(t.w.now)
	report()
	for action, ok := t.Next(); ok; action, ok = t.Next() {
		t.perform(action)
	}
	if at := t.WakeAt(); at < t.timerAt {
		t.timerAt = at
		// Browsers' timers are late by a millisecond or so.
		t.w.after(at-t.w.now+1.5*t.w.random.Float64(), func() {
			if t.timerAt == at {
				t.timerAt = Never
				t.event(func() {})
			}
		})
	}
}

func (t *tab) perform(a Action) {
	w, c := t.w, t.calls[a.Call]
	switch a.Kind {
	case Start:
		c.attempts++
		c.current = c.attempts
		_, inFlight := t.Counts()
		t.peak = max(t.peak, inFlight)
		t.send(a.Call, c)
	case Discard:
		c.current = 0
	case Copy:
		c.status = t.calls[int(a.Value)].status
	case Deliver, Reject:
		c.ended, c.endedAt, c.rejected, c.code, c.retryInMs = true, w.now, a.Kind == Reject, a.Code, a.Value
		w.after(0, func() {
			t.event(func() { t.Release(a.Call, true) })
			if c.then != nil {
				c.then()
			}
		})
	case WarnHidden:
		t.warned++
	case Broadcast:
		message := slices.Clone(t.Message())
		for _, other := range w.tabs {
			if other != t {
				w.after(1, func() { other.event(func() { other.Receive(message) }) })
			}
		}
	}
}

func (t *tab) send(id ID, c *result) {
	w, attempt := t.w, c.current
	leg := func() Millis { return w.latencyMs * (0.45 + 0.1*w.random.Float64()) }
	w.after(leg(), func() {
		answer := w.serve(w, c.path)
		w.requests = append(w.requests, request{w.now, c.path, answer.status})
		if answer.status != 200 {
			w.refusals++
		}
		w.after(answer.workMs+leg(), func() {
			if c.current == attempt {
				c.status = answer.status
				t.event(func() {
					t.Finish(id, &Outcome{Status: answer.status, Facts: t.facts, Fields: answer.fields, ClockMs: epochMs + w.now})
				})
			}
		})
	})
}

// summary returns how many calls succeeded, and the time from the first call to the last result.
func summary(calls []*result) (succeeded int, lengthMs Millis) {
	for _, c := range calls {
		if c.ended && !c.rejected && c.status == 200 {
			succeeded++
		}
		lengthMs = max(lengthMs, c.endedAt-calls[0].madeAt)
	}
	return succeeded, lengthMs
}

type event struct {
	at    Millis
	order int
	do    func()
}

type events struct {
	list  []event
	count int
}

func (e *events) Len() int      { return len(e.list) }
func (e *events) Swap(i, j int) { e.list[i], e.list[j] = e.list[j], e.list[i] }
func (e *events) Push(x any)    { e.list = append(e.list, x.(event)) }
func (e *events) Less(i, j int) bool {
	a, b := e.list[i], e.list[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (e *events) Pop() any {
	last := e.list[len(e.list)-1]
	e.list = e.list[:len(e.list)-1]
	return last
}
