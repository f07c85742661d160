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

func TestTroubleOnOnePathLeavesThoseThatShareItsQuota(t *testing.T) {
	for name, trouble := range map[string]reply{
		"a lock":                      {status: 429, fields: "retry-after:900"},
		"a lock that shows the quota": {status: 429, fields: "retry-after:900\nratelimit:limit=1000, remaining=900, reset=900"},
		"a fault":                     {status: 502},
		"a dead end":                  {status: NetworkError},
	} {
		for _, path := range []string{"/api/a", "/api/new"} {
			api := limited(fixedWindow(1000, 900_000, false), ietf)
			w := newWorld(1, 10, until(2000, api, under(func(*world, string) reply { return trouble }, api, path)))
			tab := w.open(Config{})
			for _, letter := range "abcdefghijkl" {
				tab.get("/api/" + string(letter))
			}
			w.after(1100, func() { tab.job(path+"?%d", 30) })
			var others []*result
			w.after(30_000, func() { others = append(tab.job("/api/b?%d", 3), tab.job("/api/feed?%d", 3)...) })
			w.run()
			succeeded, lengthMs := summary(others)
			assert.Equal(t, 6, succeeded, "%s on %s", name, path)
			assert.Less(t, lengthMs, 50.0, "%s on %s", name, path)
		}
	}
}

func TestAHiddenLimitInFrontOfAQuotaIsLearned(t *testing.T) {
	front, api := tokenBucket(10, 5), limited(fixedWindow(1000, 60_000, false), ietf)
	w := newWorld(1, 3, func(w *world, path string) reply {
		if !front(w.now).allowed {
			return reply{status: 503}
		}
		return api(w, path)
	})
	calls := w.open(Config{}).job("/items/%d", 200)
	w.run()
	succeeded, lengthMs := summary(calls)
	assert.Equal(t, 200, succeeded)
	assert.Less(t, w.refusals, 45)
	assert.Less(t, lengthMs, 1.25*19_500)
}

func TestAPastOutageDoesNotTiePathsTogether(t *testing.T) {
	for name, trouble := range map[string]server{"a lock": always(429, "retry-after:900"), "a fault": always(502, "")} {
		for _, path := range []string{"/api/a", "/api/new"} {
			w := newWorld(1, 10, until(1500, always(NetworkError, ""), until(20_000, working(0), under(trouble, working(0), path))))
			tab := w.open(Config{})
			for _, letter := range "abcdefghijkl" {
				tab.get("/api/" + string(letter))
			}
			w.after(20_000, func() { tab.job(path+"?%d", 30) })
			var others []*result
			w.after(40_000, func() { others = append(tab.job("/api/b?%d", 3), tab.job("/api/feed?%d", 3)...) })
			w.run()
			succeeded, lengthMs := summary(others)
			assert.Equal(t, 6, succeeded, "%s on %s", name, path)
			assert.Less(t, lengthMs, 50.0, "%s on %s", name, path)
		}
	}
}
