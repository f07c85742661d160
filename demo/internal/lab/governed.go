package lab

import (
	"context"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/hint"
)

var signalField = regexp.MustCompile(hint.SignalFields)

// tab is a typist's page with Flyball in it. Its decisions come from the same core that browsers run as
// WebAssembly; like the JavaScript shim, it only does the I/O. One goroutine owns it.
type tab struct {
	ctx    context.Context
	get    fetch
	core   *governor.Governor
	events chan func()
	calls  map[governor.ID]*search
}

type search struct {
	path  string
	show  func()
	abort context.CancelFunc
	ok    bool
}

func governedClient(ctx context.Context, get fetch, page *http.Response) client {
	t := &tab{
		ctx: ctx, get: get, events: make(chan func()), calls: map[governor.ID]*search{},
		core: governor.New(governor.Config{MaxQueue: governor.DefaultMaxQueue, Seed: rand.Uint64()}),
	}
	t.core.HearPage(origin, forCore(page).Fields)
	go t.run()
	return func(path string, show func()) { t.post(func() { t.submit(path, show) }) }
}

func (t *tab) post(event func()) {
	select {
	case t.events <- event:
	case <-t.ctx.Done():
	}
}

func (t *tab) run() {
	opened := time.Now()
	now := func() governor.Millis { return time.Since(opened).Seconds() * 1000 }
	for {
		event := func() {}
		wait := min(t.core.WakeAt()-now(), governor.Millis(time.Minute.Milliseconds()))
		select {
		case event = <-t.events:
		case <-time.After(time.Duration(math.Ceil(wait)) * time.Millisecond):
		case <-t.ctx.Done():
			return
		}
		t.core.Advance(now())
		event()
		for action, ok := t.core.Next(); ok; action, ok = t.core.Next() {
			t.act(action)
		}
	}
}

// submit is governor.fetch(path, {latest: "search"}).
func (t *tab) submit(path string, show func()) {
	id := governor.ID(1)
	for t.calls[id] != nil {
		id++
	}
	t.calls[id] = &search{path: path, show: show, abort: func() {}}
	const unset = governor.Default
	t.core.Submit(&governor.Request{
		ID: id, Method: http.MethodGet, URL: origin + path, Latest: "search", Priority: governor.High,
		DebounceMs: unset, MaxWaitMs: unset, TimeoutMs: unset, AttemptTimeoutMs: unset,
		Retries: unset, BaseDelayMs: unset, PatienceMs: unset,
	})
}

func (t *tab) act(action governor.Action) {
	call := t.calls[action.Call]
	switch action.Kind {
	case governor.Start:
		attempt, abort := context.WithCancel(t.ctx)
		call.abort = abort
		go func() {
			response := t.get(attempt, call.path)
			t.post(func() {
				if attempt.Err() == nil {
					call.ok = succeeded(response)
					t.core.Finish(action.Call, forCore(response))
				}
				abort()
			})
		}()
	case governor.Deliver:
		if call.ok {
			call.show()
		}
		t.core.Release(action.Call, governor.Read)
	case governor.Reject, governor.Discard:
		call.abort()
	case governor.Forget:
		delete(t.calls, action.Call)
	}
}

// forCore describes a response as the JavaScript shim would.
func forCore(response *http.Response) *governor.Outcome {
	if response == nil {
		return &governor.Outcome{Status: governor.NetworkError}
	}
	var fields strings.Builder
	for name, values := range response.Header {
		if name = strings.ToLower(name); signalField.MatchString(name) {
			fields.WriteString(name + ":" + strings.Join(values, ", ") + "\n")
		}
	}
	return &governor.Outcome{Status: response.StatusCode, Facts: governor.Uncached, Fields: fields.String()}
}
