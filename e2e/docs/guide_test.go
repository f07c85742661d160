package docs

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
	"github.com/flyball/flyball/server/admission"
)

// Each check here is the "You will see" of one task in docs/guide.md.

const searchBox = `
	window.box = document.createElement("input");
	window.list = document.createElement("ul");
	recipe.searchCities(box, list);`

// cities answers a search with its query. It fails "broken", and never answers "slow".
func cities(seen *journal) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q := r.FormValue("q")
		seen.add(q)
		switch q {
		case "slow":
			<-r.Context().Done()
			seen.add("aborted")
		case "broken":
			w.WriteHeader(http.StatusInternalServerError)
		default:
			_ = json.NewEncoder(w).Encode([]string{q})
		}
	}
}

func checkSearchBox(t *testing.T, s site) {
	var seen journal
	tab := s.open(t, "guide", cities(&seen))
	waitedMs := run[float64](t, tab, searchBox+`
		const start = performance.now();
		recipe.type(box, "o", "os", "osl", "oslo");
		await until(() => list.textContent === "oslo");
		return performance.now() - start`)
	assert.Greater(t, waitedMs, 290.0)
	assert.Equal(t, []string{"oslo"}, seen.all())

	run[any](t, tab, `recipe.type(box, "slow"); return 0`)
	seen.await(t, "slow")
	run[any](t, tab, `recipe.type(box, "broken"); await until(() => list.textContent === "The search failed."); return 0`)
	seen.await(t, "aborted")
	assert.Empty(t, run[string](t, tab, `recipe.type(box, ""); return list.textContent`))
}

func checkSearchBehindAdmission(t *testing.T, s site) {
	// Other tests keep the CPUs busy, and this server is to have room.
	limiter, err := admission.New(admission.Config{CPU: func() time.Duration { return 0 }})
	require.NoError(t, err)
	var seen journal
	tab := browser.Open(t, serve(t, limiter.Middleware(s.handler(cities(&seen)))))
	load(t, tab, "guide")
	assert.Equal(t, []bool{true, true, true}, run[[]bool](t, tab, searchBox+`
		let call;
		recipe.governor.trace((_, traced) => { call = traced });
		const atOnce = [];
		for (const text of ["o", "os", "osl"]) {
			recipe.type(box, text);
			await new Promise((resolve) => setTimeout(resolve));
			atOnce.push(call.attempts === 1);
			await until(() => list.textContent === text);
		}
		return atOnce`))
}

func checkAutosave(t *testing.T, s site) {
	var seen journal
	tab := s.open(t, "guide", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch times := seen.add(r.Method + " " + string(body)); {
		case string(body) == "unlucky" && times == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case string(body) == "invalid":
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	assert.Equal(t, []string{"Saved", "Saved", "Not saved"}, run[[]string](t, tab, `
		window.editor = document.createElement("textarea");
		const status = document.createElement("p"), shown = [];
		recipe.autosave(editor, status);
		for (const texts of [["a", "ab", "abc"], ["unlucky"], ["invalid"]]) {
			recipe.type(editor, ...texts);
			await until(() => status.textContent !== "Saving");
			shown.push(status.textContent);
		}
		return shown`))
	assert.Equal(t, []string{"PUT abc", "PUT unlucky", "PUT unlucky", "PUT invalid"}, seen.all())

	// The reload may end the page before it has answered.
	_, _ = browser.Eval[chromedp.Void](tab, `recipe.type(editor, "last"); location.reload()`)
	seen.await(t, "PUT last")
}

func checkBulkJob(t *testing.T, s site) {
	var seen journal
	var inFlight atomic.Int32
	var refusedAt atomic.Int64
	tab := s.open(t, "guide", func(w http.ResponseWriter, r *http.Request) {
		assert.LessOrEqual(t, inFlight.Add(1), int32(6))
		defer inFlight.Add(-1)
		time.Sleep(5 * time.Millisecond) // so that requests overlap
		id := path.Base(r.URL.Path)
		switch times := seen.add(id); {
		case id == "20" && times == 1:
			refusedAt.Store(time.Now().UnixMilli())
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case id == "20":
			assert.Greater(t, time.Now().UnixMilli()-refusedAt.Load(), int64(990))
		case id == "404":
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, id)
	})
	ids := make([]int, 50)
	for i := range ids {
		ids[i] = i
	}
	const copyItems = `async (ids) => {
		const stored = [];
		await recipe.copyItems(ids, (item) => stored.push(item));
		return stored;
	}`
	assert.Equal(t, ids, browser.MustCall[[]int](t, tab, copyItems, ids))
	assert.Len(t, seen.all(), len(ids)+1)
	_, err := browser.Call[[]int](tab, copyItems, []int{1, 404})
	assert.ErrorContains(t, err, "item 404: status 404")
}

func checkOfflineWrites(t *testing.T, s site) {
	var seen journal
	url := serve(t, s.handler(func(w http.ResponseWriter, r *http.Request) {
		if seen.add(r.PostFormValue("city")+" "+r.Header.Get("Idempotency-Key")) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	const showUnsent = `const status = document.createElement("p"); await recipe.showUnsent(status);`

	offline := browser.Open(t, url)
	run[any](t, offline, `localStorage.setItem("userId", "ann"); return 0`)
	load(t, offline, "bookings")
	_, err := chromedp.Call(offline.Ctx, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: true, DownloadThroughput: -1, UploadThroughput: -1}},
	})
	require.NoError(t, err)
	assert.False(t, run[bool](t, offline, showUnsent+`
		let settled = false, failed = false;
		recipe.governor.trace((event) => { failed ||= event === "answered" });
		recipe.book("Oslo").finally(() => { settled = true });
		await until(() => failed && status.textContent === "1 not sent");
		return settled`))
	assert.Empty(t, seen.all())
	offline.Close()

	online := browser.OpenIn(t, offline.Profile, url)
	load(t, online, "bookings")
	run[any](t, online, showUnsent+`await until(() => status.textContent === "0 not sent"); return 0`)
	assert.GreaterOrEqual(t, len(seen.all()), 2)
	distinct := slices.Compact(seen.all())
	require.Len(t, distinct, 1)
	assert.Regexp(t, `^Oslo ".+"$`, distinct[0])
}

// TestProtectingAServer compiles the guide's function with testdata/protect_test.go, and runs that.
func TestProtectingAServer(t *testing.T) {
	t.Parallel()
	program := project.New(t, "testdata")
	program.Write("protect.go", "package guide\n"+readPage(t, "docs/guide.md").section(t, "Protecting a server").examples()[0].code)
	report := project.Checkout(t).Run("go", "test", "-v", program.Path("protect.go"), program.Path("protect_test.go"))
	assert.Contains(t, report, "--- PASS: TestProtect")
}
