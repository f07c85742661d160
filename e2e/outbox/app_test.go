// Package outbox_test runs durable writes in a browser, against a server whose every answer a test gives by hand.
package outbox_test

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/remote"
)

const patience = time.Minute

var (
	browserName = flag.String("browser", "chromium", "or firefox, or webkit")
	// other is the browser if that is not Chromium.
	other *remote.Browser
)

func TestMain(m *testing.M) {
	// Much of the time goes in sitting out backoffs and leases, which needs no core.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	if flag.Parse(); *browserName != "chromium" {
		var err error
		if other, err = remote.Launch(*browserName); err != nil {
			panic(err)
		}
		defer other.Close()
	}
	browser.Main(m)
}

// request is one that has reached the server and waits for its answer.
type request struct {
	*http.Request
	body   string
	answer chan http.HandlerFunc
}

func (r request) key() string { return r.Header.Get("Idempotency-Key") }

// reply answers with the request's own body, and with headers given as name, value, name, value.
func (r request) reply(status int, headers ...string) request {
	r.answer <- func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, r.body)
	}
	return r
}

// app is a site, and a browser profile that visits it.
type app struct {
	t        *testing.T
	url      string
	requests chan request
	profile  *browser.Profile
	windows  bool
}

func newApp(t *testing.T) *app {
	t.Helper()
	t.Parallel()
	return serve(t)
}

// newAppInWindows is for a test that needs real windows, and not frames. It runs alone, since they hide the others.
func newAppInWindows(t *testing.T) *app {
	t.Helper()
	a := serve(t)
	a.windows = true
	return a
}

func serve(t *testing.T) *app {
	t.Helper()
	mux, err := browser.Site()
	require.NoError(t, err)
	a := &app{t: t, requests: make(chan request, 256)}
	for _, file := range []string{"/page.js", "/churn.js", "/worker.js"} {
		mux.Handle(file, http.FileServer(http.Dir(".")))
	}
	mux.HandleFunc("/remote", remote.Serve)
	mux.HandleFunc("/login", browser.Blank)
	mux.HandleFunc("/ping", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived := request{r, string(body), make(chan http.HandlerFunc, 1)}
		a.requests <- arrived
		select {
		case answer := <-arrived.answer:
			answer(w, r)
		case <-t.Context().Done():
		}
	})
	server := browser.NewOrigin(mux) // Firefox and WebKit have one profile for all tests.
	server.Start()
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

// needsChromium skips a test in the other browsers.
func (a *app) needsChromium(to string) {
	if other != nil {
		a.t.Skip("only Chromium can be made to " + to)
	}
}

// plainHTTP moves the site to an origin with no Web Locks and no randomUUID, in Chromium.
func (a *app) plainHTTP() {
	if other == nil {
		a.url = strings.Replace(a.url, "127.0.0.1", "plain.test", 1)
	}
}

// next returns the next request to arrive, which must have this body.
func (a *app) next(body string) request {
	a.t.Helper()
	r := a.any()
	require.Equal(a.t, body, r.body)
	return r
}

func (a *app) any() request {
	a.t.Helper()
	select {
	case r := <-a.requests:
		return r
	case <-time.After(patience):
		require.FailNow(a.t, "no request came")
		return request{}
	}
}

// tab is Chromium's Tab, or else another browser's page.
type tab struct {
	*browser.Tab
	page *remote.Page
	app  *app
}

// visit opens a tab of the profile and runs a script in it.
func (a *app) visit(script string) tab {
	a.t.Helper()
	opened := tab{app: a}
	switch {
	case other != nil:
		var err error
		opened.page, err = other.Open(a.url+"/remote", a.windows)
		require.NoError(a.t, err)
		a.t.Cleanup(opened.Close)
	case a.profile == nil:
		opened.Tab = browser.Open(a.t, a.url)
		a.profile = opened.Profile
	default:
		opened.Tab = browser.OpenIn(a.t, a.profile, a.url)
	}
	opened.run(`Object.assign(globalThis, await import("/page.js"));` + script)
	return opened
}

func (p tab) Close() {
	if p.page != nil {
		p.page.Close()
	} else {
		p.Tab.Close()
	}
}

func (p tab) eval(script string) any {
	p.app.t.Helper()
	expression := fmt.Sprintf(`Promise.race([
		(async () => { %s })().then((value) => [value ?? null]),
		new Promise((_, reject) => (globalThis.late = AbortSignal.timeout(%d)).onabort = () => reject(new Error("still waiting"))),
	])`, script, patience.Milliseconds())
	if p.page == nil {
		return browser.MustEval[[]any](p.app.t, p.Tab, expression)[0]
	}
	var value []any
	require.NoError(p.app.t, p.page.Eval(expression, &value))
	return value[0]
}

func (p tab) run(script string) {
	p.app.t.Helper()
	p.eval(script + ";return")
}

// expect compares an expression, awaited and as a string.
func (p tab) expect(want, expression string) {
	p.app.t.Helper()
	assert.Equal(p.app.t, want, p.eval(`return String(await (`+expression+`))`), expression)
}

// quiet checks that nothing more has been sent, after the page has had a turn at storage and the network.
func (p tab) quiet() {
	p.app.t.Helper()
	p.run(`for (let i = 0; i < 3; i++) { await listed(); await fetch("/ping"); }`)
	select {
	case r := <-p.app.requests:
		require.FailNow(p.app.t, "an unexpected request", "%s %s %.80s", r.Method, r.URL, r.body)
	default:
	}
}

func (p tab) setOffline(offline bool) {
	p.app.t.Helper()
	_, err := chromedp.Call(p.Ctx, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1}},
	})
	require.NoError(p.app.t, err)
	_, err = chromedp.Call(p.Ctx, network.OverrideNetworkState,
		network.OverrideNetworkStateParams{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1})
	require.NoError(p.app.t, err)
}

// leaveBehind makes writes in a tab that has no network, and closes it once so many entries are stored.
func (a *app) leaveBehind(options, script string, entries int) {
	a.t.Helper()
	a.visit(fmt.Sprintf(`open({ ...%s, fetch: unplugged }); %s; await until(async () => (await listed()).length === %d)`,
		cmp.Or(options, "{}"), script, entries)).Close()
}
