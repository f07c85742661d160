package governor_test

import (
	"fmt"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/stretchr/testify/assert"
)

func TestALimitLeavesOtherPathsAlone(t *testing.T) {
	for name, limit := range map[string]func() server{
		"a lock":       func() server { return always(429, "retry-after:900") },
		"a short lock": func() server { return always(429, "retry-after:60") },
		"a quota":      func() server { return limited(fixedWindow(5, 900_000, false), ietf) },
		"a fault":      func() server { return always(502, "") },
		"a dead end":   func() server { return always(NetworkError, "") },
	} {
		for _, root := range []string{"", "/api"} {
			w := newWorld(1, 10, under(limit(), working(5), root+"/login", root+"/signup"))
			tab := w.open(Config{})
			for range 15 {
				tab.get(root + "/login")
				tab.get(root + "/signup")
			}
			w.runFor(3000)
			var feed []*result
			for i := range 30 {
				feed = append(feed, tab.get(root+"/feed"), tab.get(fmt.Sprint(root, "/users/", i)))
			}
			w.runFor(400)
			succeeded, _ := summary(feed)
			assert.Equal(t, 60, succeeded, "%s under %q", name, root)
		}
	}
}

func TestTwoQuotasOnOneOriginAreKeptApart(t *testing.T) {
	w := newWorld(1, 3, under(limited(fixedWindow(8, 10_000, false), ietf), limited(fixedWindow(50, 1000, false), ietf), "/api/slow"))
	tab := w.open(Config{})
	slow, fast := tab.job("/api/slow/%d", 24), tab.job("/api/fast/%d", 200)
	w.run()
	succeeded, lengthMs := summary(fast)
	assert.Equal(t, 200, succeeded)
	assert.Less(t, lengthMs, 3500.0)
	succeeded, _ = summary(slow)
	assert.Equal(t, 24, succeeded)
	assert.Zero(t, w.refusals)
}

func TestAJobStopsAfterAHandfulOfRefusals(t *testing.T) {
	for _, pattern := range []string{"/items/%d", "/users/%d/posts", "/users/u%d", "/f%d"} {
		for _, seconds := range []int{1, 3600} {
			w := newWorld(1, 10, always(429, fmt.Sprint("retry-after:", seconds)))
			calls := w.open(Config{}).job(pattern, 5000)
			w.runFor(990)
			assert.LessOrEqual(t, w.refusals, 10, "%s, %d s", pattern, seconds)
			if last := calls[len(calls)-1]; seconds == 3600 {
				assert.Equal(t, 429, calls[0].status)
				assert.Equal(t, CodePaused, last.code)
				assert.InDelta(t, 3_600_000, last.retryInMs, 100)
			}
		}
	}
}

func TestALockOnOneItemLeavesTheRest(t *testing.T) {
	w := newWorld(1, 10, under(always(429, "retry-after:900"), working(5), "/items/7/"))
	calls := w.open(Config{}).job("/items/%d/", 100)
	w.runFor(1000)
	succeeded, _ := summary(calls)
	assert.Equal(t, 99, succeeded)
}

func TestANamedScopeSharesEverything(t *testing.T) {
	w := newWorld(1, 10, under(always(429, "retry-after:900"), working(5), "/login"))
	tab := w.open(Config{})
	named := func(r *Request) { r.Scope = "all" }
	tab.get("/login", named)
	w.runFor(100)
	assert.Equal(t, CodePaused, tab.get("/feed", named).code)
}

func TestEverNewPathsKeepStateBounded(t *testing.T) {
	w := newWorld(1, 1, always(200, "ratelimit:limit=100, remaining=99, reset=60"))
	tab := w.open(Config{})
	calls := tab.job("/f%d/x", 3000)
	for i := range 3000 {
		calls = append(calls, tab.get("/", func(r *Request) { r.URL = fmt.Sprint("https://", i, ".test/") }))
		w.runFor(2)
	}
	w.run()
	succeeded, _ := summary(calls)
	assert.Equal(t, 6000, succeeded)
	scopes := scopesOf(t, tab)
	assert.LessOrEqual(t, len(scopes), 1024)
	for _, s := range scopes {
		assert.LessOrEqual(t, len(s.Reaches), 256)
	}
}
