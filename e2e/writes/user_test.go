package writes_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

// patience only turns a hang into a failure.
const patience = time.Minute

type tab struct {
	*browser.Tab
	life  string
	asked atomic.Bool
}

// user is whoever is at the keyboard.
type user struct {
	t        *testing.T
	random   *rand.Rand
	server   *server
	url, dir string
	browser  *browser.Browser
	tabs     [2]*tab
	// front is the tab in use, and name who is signed in.
	front  int
	name   string
	writes []*write
}

func newUser(t *testing.T, seed uint64) *user {
	u := &user{t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: profileDir(t), name: "ann"}
	u.server = &server{random: rand.New(rand.NewPCG(seed, 1)), keys: map[string]bool{}}
	mux, err := browser.Site()
	require.NoError(t, err)
	mux.Handle("/api/", u.server)
	mux.Handle("/page.js", http.FileServer(http.Dir(".")))
	mux.HandleFunc("/app", func(w http.ResponseWriter, r *http.Request) {
		browser.Blank(w, r)
		_, _ = io.WriteString(w, `<script type="module" src="/page.js"></script>`)
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	u.url = site.URL + "/app"
	u.launch()
	t.Cleanup(func() { u.browser.Close() })
	return u
}

// profileDir is not t.TempDir, whose one try at removing it fails while Chromium's child processes are still writing.
func profileDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "flyball-profile")
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Eventually(t, func() bool { return os.RemoveAll(dir) == nil }, patience, 100*time.Millisecond)
	})
	return dir
}

func (u *user) launch() {
	var err error
	u.browser, err = browser.Launch(context.Background(), chromedp.UserDataDir(u.dir))
	require.NoError(u.t, err)
	for i := range u.tabs {
		u.open(i)
	}
	u.signIn(u.name)
}

func (u *user) open(i int) {
	opened, err := u.browser.OwnProfile().Open(u.url, chromedp.WithNewWindow(true))
	require.NoError(u.t, err)
	p := &tab{Tab: opened}
	require.NoError(u.t, chromedp.Listen(p.Ctx, func(event any) {
		if _, ok := event.(*page.EventJavascriptDialogOpening); ok {
			p.asked.Store(true)
			// This fails if the page has gone before the reply.
			go func() {
				_, _ = chromedp.Call(p.Ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}()
		}
	}))
	u.tabs[i] = p
	u.arrive(p)
}

// arrive waits for a tab to show another page, and clicks in it: only a page that has been used may ask.
func (u *user) arrive(p *tab) {
	require.Eventually(u.t, func() bool {
		life, err := browser.Eval[string](p.Tab, `document.readyState === "complete" ? app.life : ""`)
		if err != nil || life == "" || life == p.life {
			return false // evaluating fails while the page changes
		}
		p.life = life
		return true
	}, patience, 20*time.Millisecond)
	require.NoError(u.t, p.Do(chromedp.MouseClickXY(5, 5)))
}

// eval evaluates an expression in a tab. Now and then Chromium reloads a page that Back has just restored, without
// asking, and then nothing is promised of that page's writes.
func eval[T any](u *user, p *tab, expression string) T {
	u.t.Helper()
	value, err := browser.Eval[T](p.Tab, fmt.Sprintf(`app.life === %q ? %s : Promise.reject(new Error("this is another page"))`, p.life, expression))
	if err == nil {
		return value
	}
	u.t.Log("waiting for a reload, after", err)
	for _, w := range u.writes {
		w.warned = w.warned || w.life == p.life
	}
	u.arrive(p)
	if strings.HasPrefix(expression, "app.write") {
		return value
	}
	return browser.MustEval[T](u.t, p.Tab, expression)
}

func (u *user) run(p *tab, expression string) {
	u.t.Helper()
	eval[chromedp.Void](u, p, expression)
}

// act does one thing at random.
func (u *user) act() {
	p := u.tabs[u.front]
	switch n := u.random.IntN(100); {
	case n < 55:
		u.write()
	case n < 65:
		time.Sleep(time.Duration(u.random.IntN(500)) * time.Millisecond)
	case n < 75:
		u.server.set(weather(u.random.IntN(int(weathers)+2) % int(weathers)))
	case n < 85:
		// A person is slower to change tabs than a write is to be stored and heard of.
		u.front = 1 - u.front
		u.run(p, `app.list()`)
		u.run(u.tabs[u.front], `app.list()`)
	case n < 88:
		u.leave(p, func() { u.navigate(p, `location.reload()`) })
	case n < 91:
		u.leave(p, func() { u.close(p); u.open(u.front) })
	case n < 95:
		u.leave(p, func() { u.navigate(p, `location.search = Math.random()`) })
		u.write()
		u.leave(p, func() { u.navigate(p, `history.back()`) })
	case n < 98 || !*kills:
		u.signIn(map[string]string{"ann": "bob", "bob": "ann"}[u.name])
	default:
		u.kill()
	}
}

func (u *user) write() {
	p := u.tabs[u.front]
	w := &write{
		id: len(u.writes) + 1, user: u.name, life: p.life, durable: u.random.IntN(2) == 0,
		kind: []string{"order", "step", "doc", "note"}[u.random.IntN(4)],
	}
	u.writes = append(u.writes, w)
	u.run(p, fmt.Sprintf(`app.write(%d, %q, %t)`, w.id, w.kind, w.durable))
}

// leave notes whether the browser warned of the writes that a page had yet to finish.
func (u *user) leave(p *tab, how func()) {
	open := eval[[]int](u, p, `app.open()`)
	p.asked.Store(false)
	how()
	for _, id := range open {
		u.writes[id-1].warned = u.writes[id-1].warned || p.asked.Load()
	}
}

func (u *user) navigate(p *tab, script string) {
	u.run(p, `void setTimeout(() => { `+script+` })`)
	u.arrive(p)
}

func (u *user) close(p *tab) {
	id := chromedp.FromContext(p.Ctx).Target.TargetID
	_ = p.KeepProcess()                                  // this fails only while the page is being reloaded
	_, _ = chromedp.Call(p.Ctx, page.Close, cdp.Empty{}) // the page may be gone before the reply
	other := u.tabs[1-u.front]
	require.Eventually(u.t, func() bool {
		_, err := chromedp.CallBrowser(other.Ctx, target.GetTargetInfo, target.GetTargetInfoParams{TargetID: id})
		return err != nil
	}, patience, 20*time.Millisecond)
	assert.Empty(u.t, p.Uncaught())
	p.Close()
}

// signIn signs out first, as apps do. A request that has left by then is the old user's.
func (u *user) signIn(name string) {
	for _, p := range u.tabs {
		u.run(p, `(document.cookie = "owner=")`)
	}
	for _, p := range u.tabs {
		u.run(p, `app.landed()`)
	}
	for _, p := range u.tabs {
		u.run(p, fmt.Sprintf(`["user", "owner"].map((name) => (document.cookie = name + "=%s"))`, name))
	}
	u.name = name
}

func (u *user) kill() {
	for _, p := range u.tabs {
		u.run(p, `app.list()`) // a durable write is safe once it is stored
	}
	u.collect()
	for _, w := range u.writes {
		w.crashed = w.crashed || w.told == "" && (w.life == u.tabs[0].life || w.life == u.tabs[1].life)
	}
	require.NoError(u.t, u.browser.Kill())
	u.launch()
}

// collect reads what the pages have noted.
func (u *user) collect() {
	for _, p := range u.tabs {
		facts := eval[map[string]string](u, p, `({ ...localStorage })`)
		for _, w := range u.writes {
			if told := facts[fmt.Sprint(w.id, " told")]; told != "" {
				w.told = told
			}
			attempts, _ := strconv.Atoi(facts[fmt.Sprint(w.id, " attempts")])
			w.attempts = max(w.attempts, attempts)
		}
	}
}

// finish lets the server recover, and has each user come back for what is stored.
func (u *user) finish() ([]*write, []effect) {
	u.server.set(fine)
	for _, name := range []string{"ann", "bob"} {
		u.signIn(name)
		u.run(u.tabs[1], `app.list()`)
		for _, id := range eval[[]int](u, u.tabs[0], `app.drain()`) {
			u.writes[id-1].failed = true
		}
	}
	for _, p := range u.tabs {
		u.run(p, `app.settled()`)
		assert.Empty(u.t, p.Uncaught())
	}
	u.collect()
	u.server.mu.Lock()
	defer u.server.mu.Unlock()
	return u.writes, u.server.effects
}
