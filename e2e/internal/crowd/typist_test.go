package crowd_test

import (
	"context"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/flyball/flyball/e2e/internal/crowd"
	"github.com/flyball/flyball/wasm/governor"
)

// typist plays a script through the browser's core, natively, against a handler.
type typist struct {
	core     *governor.Governor
	server   http.Handler
	began    time.Time
	requests sync.WaitGroup

	answers  chan answer
	attempts map[governor.ID]*attempt
	latest   governor.ID
	answered float64 // when the latest call got its result
}

// loadMs is how long before the first key the page is loaded.
const loadMs = 1000

type attempt struct{ abort context.CancelFunc }

type answer struct {
	call     governor.ID
	attempt  *attempt
	response *httptest.ResponseRecorder
}

// search is when its last key was pressed and how long the result then took, in milliseconds.
type search struct{ at, took float64 }

func play(script crowd.Script, server http.Handler, seed uint64) (searches []search) {
	t := &typist{
		core: governor.New(governor.Config{MaxQueue: 100, Seed: seed}), server: server, began: time.Now(),
		answers: make(chan answer, 100), attempts: map[governor.ID]*attempt{},
	}
	t.runUntil(script[0][0] - loadMs)
	t.loadPage()
	for _, keys := range script {
		for _, at := range keys {
			t.runUntil(at)
			t.press()
		}
		last := keys[len(keys)-1]
		t.runUntil(last + float64(crowd.Patience.Milliseconds()))
		searches = append(searches, search{last, t.answered - last})
	}
	t.core.Steer(governor.Cancel, "search")
	t.act()
	t.requests.Wait()
	return searches
}

func (t *typist) loadPage() {
	request, page := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	request.Header.Set("Accept", "text/html")
	t.server.ServeHTTP(page, request)
	t.core.HearPage("http://server", strings.NewReplacer(`;desc="`, ":", `"`, "").Replace(page.Header().Get("Server-Timing")))
}

func (t *typist) now() float64 { return float64(time.Since(t.began)) / 1e6 }

func (t *typist) press() {
	t.latest, t.answered = t.latest+1, math.Inf(1)
	t.core.Submit(&governor.Request{
		ID: t.latest, Method: http.MethodGet, URL: "http://server/search", Latest: "search", DebounceMs: governor.Default,
		MaxWaitMs: governor.Default, TimeoutMs: governor.Default, AttemptTimeoutMs: governor.Default,
		Retries: governor.Default, BaseDelayMs: governor.Default, PatienceMs: governor.Default,
	})
	t.act()
}

func (t *typist) runUntil(at float64) {
	for t.now() < at {
		select {
		case a := <-t.answers:
			t.core.Advance(t.now())
			if t.attempts[a.call] == a.attempt {
				var fields strings.Builder
				for name, values := range a.response.Header() {
					fields.WriteString(strings.ToLower(name) + ":" + values[0] + "\n")
				}
				t.core.Finish(a.call, &governor.Outcome{Status: a.response.Code, Fields: fields.String()})
				if a.response.Code == http.StatusOK && a.call == t.latest {
					t.answered = t.now()
				}
			}
		case <-time.After(time.Duration((min(at, t.core.WakeAt())-t.now())*1e6) + 1):
			t.core.Advance(t.now())
		}
		t.act()
	}
}

func (t *typist) act() {
	for action, more := t.core.Next(); more; action, more = t.core.Next() {
		switch id := action.Call; action.Kind {
		case governor.Start:
			ctx, abort := context.WithCancel(context.Background())
			sent := &attempt{abort}
			t.attempts[id] = sent
			t.requests.Go(func() {
				response := httptest.NewRecorder()
				request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "/search?q=a", nil)
				t.server.ServeHTTP(response, request)
				t.answers <- answer{id, sent, response}
			})
		case governor.Deliver:
			t.core.Release(id, governor.Read)
		case governor.Discard, governor.Reject:
			if sent := t.attempts[id]; sent != nil {
				sent.abort()
				delete(t.attempts, id)
			}
		}
	}
}
