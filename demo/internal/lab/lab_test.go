package lab

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/demo/internal/database"
)

func put(l *Lab, host, body string, header http.Header) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPut, "/api/lab", strings.NewReader(body))
	r.Host, r.Header = host, header
	l.Guard(http.HandlerFunc(l.Put)).ServeHTTP(w, r)
	return w
}

// newLab is for settings that send nothing.
func newLab(t *testing.T, anyHost bool) (*Lab, *database.Faults) {
	faults := &database.Faults{}
	l := New(Config{Addr: &net.TCPAddr{}, Faults: faults, AnyHost: anyHost})
	t.Cleanup(l.Close)
	return l, faults
}

func TestWhoMayUseTheControls(t *testing.T) {
	local, faults := newLab(t, false)
	public, _ := newLab(t, true)
	for story, c := range map[string]struct {
		lab     *Lab
		host    string
		header  http.Header
		allowed bool
	}{
		"its own page":            {local, "127.0.0.1:8080", http.Header{"Sec-Fetch-Site": {"same-origin"}}, true},
		"a program":               {local, "LocalHost", nil, true},
		"IPv6":                    {local, "[::1]:8080", nil, true},
		"another site":            {local, "127.0.0.1:8080", http.Header{"Sec-Fetch-Site": {"cross-site"}}, false},
		"another port":            {local, "127.0.0.1:8080", http.Header{"Origin": {"http://127.0.0.1:3000"}}, false},
		"another name":            {local, "demo.test:8080", http.Header{"Sec-Fetch-Site": {"same-origin"}}, false},
		"another name, --lab":     {public, "demo.test:8080", nil, true},
		"another site, --lab":     {public, "demo.test:8080", http.Header{"Sec-Fetch-Site": {"cross-site"}}, false},
		"anyone, while it is off": {nil, "127.0.0.1:8080", nil, false},
	} {
		faults.Stopped.Store(false)
		assert.Equal(t, c.allowed, put(c.lab, c.host, `{"stopped":true}`, c.header).Code == http.StatusOK, story)
		assert.Equal(t, c.allowed && c.lab == local, faults.Stopped.Load(), story)
	}
}

func TestSettingsAreBounded(t *testing.T) {
	l, _ := newLab(t, false)
	for body, cause := range map[string]string{
		`{"typists":601}`: "from 0 to 600", `{"bookings":51}`: "from 0 to 50", `{"delayMs":-1}`: "from 0 to 1000",
		`{"client":"ky"}`: `must be \"plain\"`, `{"target":"elsewhere"}`: "target is not a field",
	} {
		w := put(l, "localhost", body, nil)
		assert.Equal(t, http.StatusBadRequest, w.Code)
		assert.Contains(t, w.Body.String(), cause)
	}
	assert.Equal(t, calm, l.state.Load().settings)
}

func TestSettingsLapse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, faults := newLab(t, false)
		put(l, "localhost", `{"stopped":true,"admission":false}`, nil)
		time.Sleep(lapse - time.Second)
		assert.True(t, faults.Stopped.Load())
		time.Sleep(2 * time.Second)
		assert.False(t, faults.Stopped.Load() || faults.Unprotected.Load())
	})
}

func TestTheMedianCountsSearchesWithNoAnswer(t *testing.T) {
	tally := newTally()
	for _, took := range []time.Duration{10 * time.Millisecond, 300 * time.Millisecond, never} {
		tally.add("flyball", took, costs{Requests: 2, Refusals: 1})
	}
	for _, took := range []time.Duration{5 * time.Millisecond, inTime + 1, never} {
		tally.add("plain", took, costs{Requests: 8, Failures: 1})
	}
	all, byClient := tally.read()
	assert.Equal(t, figures{3, 2, new(300), costs{6, 3, 0}}, byClient["flyball"])
	assert.Equal(t, figures{3, 1, nil, costs{24, 0, 3}}, byClient["plain"], "one quick answer does not make it quick")
	assert.Equal(t, figures{}, byClient["debounce"])
	assert.Equal(t, figures{6, 3, new(300), costs{30, 3, 3}}, all)
}

// answering stands in for the lab's server.
type answering func(*http.Request) int

func (a answering) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: a(r), Header: http.Header{"Backpressure": {"level=0.1"}}, Body: http.NoBody}, nil
}

func TestACrowdIsCountedUnderOneSetOfSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, faults := newLab(t, false)
		l.config.Names = []string{"Lisbon", "Nairobi", "Santiago de Cuba"}
		l.self.client.Transport = answering(func(*http.Request) int {
			if faults.Stopped.Load() {
				return http.StatusServiceUnavailable
			}
			return http.StatusOK
		})
		run := func(settings string) (figures, map[string]figures) {
			put(l, "localhost", settings, nil)
			time.Sleep(time.Minute)
			return l.state.Load().tally.read()
		}
		all, byClient := run(`{"typists":30,"client":" Mixed "}`)
		assert.Equal(t, all.Searches, all.Answered)
		assert.Equal(t, all.Searches, 3*byClient["flyball"].Searches, "each kind types the same")
		assert.Equal(t, []*int{new(0), new(300)}, []*int{byClient["plain"].MedianMs, byClient["debounce"].MedianMs})
		assert.Equal(t, byClient["plain"], byClient["flyball"], "the page tells Flyball that there is room for every key")

		all, _ = run(`{"typists":30,"client":"mixed","stopped":true}`)
		assert.Zero(t, all.Answered)
		assert.Zero(t, all.Refusals)
		assert.Positive(t, all.Failures)
	})
}

// Three quick keys go to a busy server, which takes 50 ms and refuses everything in its first second.
func TestEachClientBehavesAsItsKindDoes(t *testing.T) {
	for kind, want := range map[string]struct{ sent, shown []string }{
		"plain":    {[]string{"/r", "/ro", "/rom"}, nil},
		"debounce": {[]string{"/rom"}, nil},
		"flyball":  {[]string{"/rom", "/rom"}, []string{"/rom"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var sent, shown []string
			note := func(list *[]string, path string) {
				mu.Lock()
				defer mu.Unlock()
				*list = append(*list, path)
			}
			opens := time.Now().Add(time.Second)
			press := clients[kind](t.Context(), func(_ context.Context, path string) *http.Response {
				note(&sent, path)
				time.Sleep(50 * time.Millisecond)
				if time.Now().Before(opens) {
					return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}}
				}
				return &http.Response{StatusCode: http.StatusOK}
			}, nil)
			for _, path := range []string{"/r", "/ro", "/rom"} {
				press(path, func() { note(&shown, path) })
				time.Sleep(100 * time.Millisecond)
			}
			time.Sleep(10 * time.Second)
			mu.Lock()
			defer mu.Unlock()
			assert.Equal(t, want.sent, sent, kind)
			assert.Equal(t, want.shown, shown, kind)
		})
	}
}
