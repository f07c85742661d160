package sim

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/flyball/flyball/wasm/governor"
)

// Tab is the shim's part: it carries out a governor's actions.
type Tab struct {
	*governor.Governor
	// Calls are by ID.
	Calls []*Call
	// Frozen stops it from hearing or doing anything.
	Frozen bool
	// Facts qualify every outcome.
	Facts governor.Facts
	// HTTP1 is its answer when asked for the protocol.
	HTTP1 bool
	// Warned counts warnings of hidden headers, and Peak is the most calls that it has had in flight.
	Warned, Peak int
	// Memory is what it last stored for the next visit.
	Memory []byte

	w       *World
	timerAt Millis
}

// Call is what a caller saw.
type Call struct {
	Path, Method, Credential string
	Cost                     float64
	MadeAt, EndedAt          Millis
	Attempts                 int
	// Current is the attempt whose answer is awaited, or 0.
	Current         int
	Status          int
	Code            governor.Code
	RetryInMs       Millis
	Ended, Rejected bool
	// Verdicts are those on a durable call.
	Verdicts []governor.Verdict
	// Then runs once it has ended.
	Then func()

	setAside int
	bodyMs   Millis
}

// OK reports whether the caller got a 200.
func (c *Call) OK() bool { return c.Ended && !c.Rejected && c.Status == 200 }

// TookMs is how long the caller waited.
func (c *Call) TookMs() Millis { return c.EndedAt - c.MadeAt }

// Open adds a tab.
func (w *World) Open(config governor.Config) *Tab {
	if config.MaxQueue == 0 {
		config.MaxQueue = governor.DefaultMaxQueue
	}
	config.Seed = w.Random.Uint64()
	t := &Tab{Governor: governor.New(config), w: w, Calls: []*Call{nil}, timerAt: governor.Never}
	w.Tabs = append(w.Tabs, t)
	t.Event(func() {})
	return t
}

// Reload ends a tab, and opens another with what it remembered.
func (t *Tab) Reload() (*Tab, error) {
	var stored [][]any
	if err := json.Unmarshal(t.Memory, &stored); err != nil {
		return nil, fmt.Errorf("reading the memory %q: %w", t.Memory, err)
	}
	t.Frozen = true
	next := t.w.Open(governor.Config{Remember: true})
	for _, record := range stored[1:] {
		var numbers []float64
		for _, number := range record[2:] {
			numbers = append(numbers, number.(float64))
		}
		if clockMs := EpochMs + t.w.Now; numbers[0] > clockMs {
			next.Recall(record[0].(string), record[1].(string), max(clockMs-numbers[1], 0), int(numbers[2]), numbers[3:])
		}
	}
	return next, nil
}

// Plain is a GET with nothing configured.
func Plain(path string) *governor.Request {
	const unset = governor.Default
	return &governor.Request{
		Method: "GET", URL: "https://api.test" + path, Priority: governor.Auto, Retries: unset, DebounceMs: unset, MaxWaitMs: unset,
		TimeoutMs: unset, AttemptTimeoutMs: unset, BaseDelayMs: unset, PatienceMs: unset,
	}
}

// Get makes a call.
func (t *Tab) Get(path string, changes ...func(*governor.Request)) *Call {
	r := Plain(path)
	for _, change := range changes {
		change(r)
	}
	r.ID = governor.ID(len(t.Calls))
	c := &Call{Path: path, Method: r.Method, Credential: r.Credential, Cost: r.Cost, MadeAt: t.w.Now}
	t.Calls = append(t.Calls, c)
	t.Event(func() { t.Submit(r) })
	return c
}

// Job makes calls at once, to a pattern filled in from 1 up.
func (t *Tab) Job(pattern string, size int, changes ...func(*governor.Request)) (calls []*Call) {
	for i := range size {
		calls = append(calls, t.Get(fmt.Sprintf(pattern, i+1), changes...))
	}
	return calls
}

// Loop makes the same calls as Job from a number of workers, each of which awaits one before it makes the next.
func (t *Tab) Loop(pattern string, size, workers int) *[]*Call {
	var calls []*Call
	var next func()
	next = func() {
		if len(calls) < size {
			c := t.Get(fmt.Sprintf(pattern, len(calls)+1))
			c.Then, calls = next, append(calls, c)
		}
	}
	for range workers {
		next()
	}
	return &calls
}

// Event reports something to the governor, and does what it then asks.
func (t *Tab) Event(report func()) {
	if t.Frozen {
		return
	}
	t.Advance(t.w.Now)
	report()
	for action, ok := t.Next(); ok; action, ok = t.Next() {
		t.perform(action)
	}
	if at := t.WakeAt(); at < t.timerAt {
		t.timerAt = at
		// Browsers' timers are late by a millisecond or so.
		t.w.After(max(at-t.w.Now, 0)+1.5*t.w.Random.Float64(), func() {
			if t.timerAt == at {
				t.timerAt = governor.Never
				t.Event(func() {})
			}
		})
	}
}

func (t *Tab) perform(a governor.Action) {
	w, c := t.w, t.Calls[a.Call]
	switch a.Kind {
	case governor.Start:
		c.Attempts++
		c.Current = c.Attempts
		_, inFlight := t.Counts()
		t.Peak = max(t.Peak, inFlight)
		t.send(a.Call, c)
	case governor.Discard:
		c.Current = 0
	case governor.Swap:
		c.Status, c.setAside = c.setAside, c.Status
	case governor.Judge:
		if c.Verdicts = append(c.Verdicts, a.Code); a.Code > governor.Paused && a.Code != governor.Replaced {
			w.After(0, func() { t.Event(func() { t.Abort(a.Call) }) })
		}
	case governor.Copy:
		c.Status = t.Calls[int(a.Value)].Status
	case governor.Deliver, governor.Reject:
		c.Ended, c.EndedAt, c.Rejected, c.Code, c.RetryInMs = true, w.Now, a.Kind == governor.Reject, a.Code, a.Value
		if c.bodyMs > 0 {
			c.EndedAt += c.bodyMs
			w.After(0, func() { t.Event(func() { t.Release(a.Call, governor.Streaming) }) })
		}
		w.After(c.bodyMs, func() {
			t.Event(func() { t.Release(a.Call, governor.Read) })
			if c.Then != nil {
				c.Then()
			}
		})
	case governor.CheckProtocol:
		if t.HTTP1 {
			t.Governor.HTTP1(a.Call)
		}
	case governor.WarnHidden:
		t.Warned++
	case governor.Remember:
		t.Memory = t.AppendMemory(nil, EpochMs+w.Now)
	case governor.Broadcast:
		message := slices.Clone(t.Message())
		for _, other := range w.Tabs {
			if other != t {
				w.After(1, func() { other.Event(func() { other.Receive(message) }) })
			}
		}
	}
}

func (t *Tab) send(id governor.ID, c *Call) {
	attempt := c.Current
	t.w.Send(c, func(reply Reply) {
		if c.Current == attempt {
			c.Status, c.bodyMs = reply.Status, reply.BodyMs
			t.Event(func() {
				t.Finish(id, &governor.Outcome{Status: reply.Status, Facts: t.Facts, Fields: reply.Fields, ClockMs: EpochMs + t.w.Now})
			})
		}
	})
}

// Summary returns how many calls succeeded, and the time from the first call to the last result.
func Summary(calls []*Call) (succeeded int, lengthMs Millis) {
	for _, c := range calls {
		if c.OK() {
			succeeded++
		}
		lengthMs = max(lengthMs, c.EndedAt-calls[0].MadeAt)
	}
	return succeeded, lengthMs
}
