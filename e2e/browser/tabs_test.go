package browser_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

// quota is a server that announces and enforces a limit for each second.
type quota struct {
	limit int
	// filled receives a tab's name when that tab alone has used a whole window.
	filled chan string

	mu       sync.Mutex
	ends     time.Time
	used     map[string]int
	left     int
	refusals int
}

func (q *quota) serve(w http.ResponseWriter, r *http.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if now := time.Now(); !now.Before(q.ends) {
		q.ends, q.left, q.used = now.Add(time.Second), q.limit, map[string]int{}
	}
	w.Header().Set("RateLimit", fmt.Sprintf("limit=%d, remaining=%d, reset=1", q.limit, max(0, q.left-1)))
	if q.left == 0 {
		q.refusals++
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	q.left--
	tab := r.URL.Query().Get("tab")
	if q.used[tab]++; q.used[tab] == q.limit {
		select {
		case q.filled <- tab:
		default:
		}
	}
}

// startJob leaves the calls' statuses, or errors, in the page's promise `job`, and the first answer in `begun`.
func startJob(t *testing.T, tab *browser.Tab, name string, calls int) {
	t.Helper()
	browser.MustCall[chromedp.Void](t, tab, `(name, length) => {
		const calls = Array.from({ length }, (_, i) => governor.fetch("/api/items/" + i + "?tab=" + name).then((r) => "" + r.status, String));
		Object.assign(globalThis, { job: Promise.all(calls), begun: Promise.race(calls) });
	}`, name, calls)
}

func TestThreeTabsFinishAJobOnOneQuota(t *testing.T) {
	t.Parallel()
	server := &quota{limit: 20}
	url := serve(t, server.serve)
	tabs := []*browser.Tab{start(t, browser.Open(t, url), "")}
	for range 2 {
		tabs = append(tabs, start(t, browser.OpenIn(t, tabs[0].Profile, url), ""))
	}
	for i, tab := range tabs {
		startJob(t, tab, fmt.Sprint(i), 30)
	}
	for _, tab := range tabs {
		assert.Equal(t, []string{"200"}, browser.MustEval[[]string](t, tab, `job.then((all) => [...new Set(all)])`))
	}
	server.mu.Lock()
	defer server.mu.Unlock()
	// Messages are slow on a loaded machine, so this allows each tab its slots once. The benchmark has the real figure.
	assert.LessOrEqual(t, server.refusals, 18)
}

func TestALostTabsShareComesBack(t *testing.T) {
	t.Parallel()
	for how, lose := range map[string]func(*browser.Tab) error{
		"closed": func(tab *browser.Tab) error { tab.Close(); return nil },
		"frozen": func(tab *browser.Tab) error { return tab.SetState("frozen") },
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			server := &quota{limit: 5, filled: make(chan string, 64)}
			url := serve(t, server.serve)
			lost := start(t, browser.Open(t, url), "")
			survivor := start(t, browser.OpenIn(t, lost.Profile, url), "")
			startJob(t, lost, "lost", 400)
			run(t, lost, "await begun")
			startJob(t, survivor, "survivor", 400)
			run(t, survivor, "await begun")
			require.NoError(t, lose(lost))
			for len(server.filled) > 0 {
				<-server.filled
			}
			for receive(t, server.filled) != "survivor" {
				t.Log("a window was still the lost tab's")
			}
		})
	}
}
