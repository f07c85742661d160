package browser_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

func TestWaitingWritesOutliveThePage(t *testing.T) {
	t.Parallel()
	for how, leave := range map[string]func(*browser.Tab) error{
		"closed":    func(tab *browser.Tab) error { defer tab.Close(); return tab.KeepProcess() },
		"navigated": func(tab *browser.Tab) error { return tab.Do(chromedp.Navigate("about:blank")) },
	} {
		t.Run(how, func(t *testing.T) {
			arrived := make(chan string, 8)
			url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				arrived <- r.Method + " " + string(body)
				if r.Method == http.MethodGet {
					<-r.Context().Done()
				}
			})
			tab := start(t, browser.Open(t, url), `{ concurrency: 1 }`)
			run(t, tab, `
				const send = (...args) => governor.fetch(...args).catch(() => {});
				send("/api/stuck");
				for (const body of ["v1", "v2"]) send("/api/note", { method: "PUT", body, latest: "note", debounce: 600_000 });
				send("/api/orders", { method: "POST", body: "queued" });`)
			require.Equal(t, "GET ", receive(t, arrived))
			require.NoError(t, leave(tab))
			assert.ElementsMatch(t, []string{"PUT v2", "POST queued"}, []string{receive(t, arrived), receive(t, arrived)})
		})
	}
}

func TestBrowserAsksBeforeAWriteIsLost(t *testing.T) {
	t.Parallel()
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	tab := start(t, browser.Open(t, url), "")
	dialogs := make(chan string, 1)
	require.NoError(t, chromedp.Listen(tab.Ctx, func(event any) {
		if dialog, ok := event.(*page.EventJavascriptDialogOpening); ok {
			dialogs <- string(dialog.Type)
		}
	}))
	require.NoError(t, tab.Do(chromedp.MouseClickXY(5, 5))) // only a page that has been used may ask
	run(t, tab, `for (const body of ["v1", "v2"]) governor.fetch("/api/note", { method: "PUT", body }).catch(() => {})`)
	_, err := chromedp.Call(tab.Ctx, page.Close, cdp.Empty{})
	require.NoError(t, err)
	assert.Equal(t, "beforeunload", receive(t, dialogs))
}

func TestSearchWithARealInputMethod(t *testing.T) {
	t.Parallel()
	queries := make(chan string, 16)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		queries <- r.URL.Query().Get("q")
		_, _ = io.WriteString(w, "{}")
	})
	tab := start(t, browser.Open(t, url), "")
	const box = `(debounce) => {
		const input = document.body.appendChild(document.createElement("input"));
		const url = (query) => "/api/search?q=" + encodeURIComponent(query);
		globalThis.asked = [];
		const onSearch = (query) => asked.push(query);
		flyball.bindSearch(input, { governor, url, onSearch, onResult() {}, init: { debounce } });
		input.focus();
	}`
	// An Android keyboard's keys have no code.
	compose := func(code string, texts ...string) {
		for _, text := range texts {
			_, err := chromedp.Call(tab.Ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "rawKeyDown", Code: code, WindowsVirtualKeyCode: 229})
			require.NoError(t, err)
			require.NoError(t, tab.Compose(text))
		}
	}
	const never = 600_000

	for _, c := range []struct{ keyboard, code, composed, committed, asked string }{
		{"Android, Latin", "", "l|l'|l'é", "l'été", "l|l'|l'é|l'été"},
		{"Android, Cyrillic", "", "м|мо", "мо", "м|мо"},
		{"Android, Korean", "", "ㅅ|서|성|서우", "서울", "ㅅ|서|성|서우|서울"},
		{"Android, kana", "", "と|とう|トウ|東", "東京", "東京"},
		{"Android, romaji", "", "ｔ|と|とうｋ", "東京", "東京"},
		{"Android, zhuyin", "", "ㄋ|ㄋㄧˇ|你ㄏ", "你好", "你好"},
		{"Android, pinyin in syllables", "", "ni h|你hao", "你好", "你好"},
		{"desktop, Korean", "KeyT", "ㅅ|서", "서", "ㅅ|서"},
		{"desktop, romaji", "KeyT", "t|と|とうky", "東京", "東京"},
		{"desktop, pinyin", "KeyN", "n|ni|ni'hao", "你好", "你好"},
		{"desktop, a dead key", "Quote", "´", "é", "é"},
	} {
		browser.MustCall[chromedp.Void](t, tab, box, never)
		compose(c.code, strings.Split(c.composed, "|")...)
		require.NoError(t, tab.Commit(c.committed))
		assert.Equal(t, c.asked, browser.MustEval[string](t, tab, `asked.join("|")`), c.keyboard)
	}

	browser.MustCall[chromedp.Void](t, tab, box, 0)
	compose("", "berg")
	assert.Equal(t, "berg", receive(t, queries), "a word that is never committed")

	browser.MustCall[chromedp.Void](t, tab, box, never)
	require.NoError(t, tab.Do(chromedp.KeyEvent("oslo"+kb.Enter)))
	assert.Equal(t, "oslo", receive(t, queries))
}

func TestPlainHTTPOriginLacksNothing(t *testing.T) {
	t.Parallel()
	keys := make(chan string, 1)
	url := strings.Replace(serve(t, func(w http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("Idempotency-Key")
		w.Header().Set("Retry-After", "900")
		w.WriteHeader(http.StatusTooManyRequests)
	}), "127.0.0.1", "plain.test", 1)
	first := start(t, browser.Open(t, url), "")
	require.False(t, browser.MustEval[bool](t, first, `isSecureContext || "locks" in navigator`))
	run(t, first, `await governor.fetch("/api/login", { method: "POST", idempotencyKey: true })`)
	assert.Regexp(t, `^"[\w-]{22,}"$`, receive(t, keys))

	second := start(t, browser.OpenIn(t, first.Profile, url), "")
	assert.Equal(t, "paused", browser.MustEval[string](t, second, `(async () => {
		while (!governor.snapshot().scopes[0]?.pauseMs) await new Promise((resolve) => setTimeout(resolve, 10));
		return governor.fetch("/api/login", { method: "POST" }).then(() => "sent", (error) => error.code);
	})()`))
}
