package governor_test

import (
	"fmt"
	"testing"

	. "github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

func TestALimitLeavesOtherPathsAlone(t *testing.T) {
	for name, limit := range map[string]func() sim.Server{
		"a lock":       func() sim.Server { return sim.Always(429, "retry-after:900") },
		"a short lock": func() sim.Server { return sim.Always(429, "retry-after:60") },
		"a quota":      func() sim.Server { return sim.Limited(&sim.Window{Limit: 5, Ms: 900_000}, sim.IETF) },
		"a fault":      func() sim.Server { return sim.Always(502, "") },
		"a dead end":   func() sim.Server { return sim.Always(NetworkError, "") },
	} {
		for _, root := range []string{"", "/api"} {
			w := sim.New(1, 10, sim.Under(limit(), sim.Working(5), root+"/login", root+"/signup"))
			tab := w.Open(Config{})
			for range 15 {
				tab.Get(root + "/login")
				tab.Get(root + "/signup")
			}
			w.RunFor(3000)
			var feed []*sim.Call
			for i := range 30 {
				feed = append(feed, tab.Get(root+"/feed"), tab.Get(fmt.Sprint(root, "/users/", i)))
			}
			w.RunFor(400)
			succeeded, _ := sim.Summary(feed)
			assert.Equal(t, 60, succeeded, "%s under %q", name, root)
		}
	}
}

func TestTwoQuotasOnOneOriginAreKeptApart(t *testing.T) {
	w := sim.New(1, 3, sim.Under(sim.Limited(&sim.Window{Limit: 8, Ms: 10_000}, sim.IETF), sim.Limited(&sim.Window{Limit: 50, Ms: 1000}, sim.IETF), "/api/slow"))
	tab := w.Open(Config{})
	slow, fast := tab.Job("/api/slow/%d", 24), tab.Job("/api/fast/%d", 200)
	w.Run()
	succeeded, lengthMs := sim.Summary(fast)
	assert.Equal(t, 200, succeeded)
	assert.Less(t, lengthMs, 3500.0)
	succeeded, _ = sim.Summary(slow)
	assert.Equal(t, 24, succeeded)
	assert.Zero(t, w.Refusals)
}

func TestAJobStopsAfterAHandfulOfRefusals(t *testing.T) {
	for _, pattern := range []string{"/items/%d", "/users/%d/posts", "/users/u%d", "/f%d"} {
		for _, seconds := range []int{1, 3600} {
			w := sim.New(1, 10, sim.Always(429, fmt.Sprint("retry-after:", seconds)))
			calls := w.Open(Config{}).Job(pattern, 5000)
			w.RunFor(990)
			assert.LessOrEqual(t, w.Refusals, 10, "%s, %d s", pattern, seconds)
			if last := calls[len(calls)-1]; seconds == 3600 {
				assert.Equal(t, 429, calls[0].Status)
				assert.Equal(t, CodePaused, last.Code)
				assert.InDelta(t, 3_600_000, last.RetryInMs, 100)
			}
		}
	}
}

func TestALockOnOneItemLeavesTheRest(t *testing.T) {
	w := sim.New(1, 10, sim.Under(sim.Always(429, "retry-after:900"), sim.Working(5), "/items/7/"))
	calls := w.Open(Config{}).Job("/items/%d/", 100)
	w.RunFor(1000)
	succeeded, _ := sim.Summary(calls)
	assert.Equal(t, 99, succeeded)
}

func TestANamedScopeSharesEverything(t *testing.T) {
	w := sim.New(1, 10, sim.Under(sim.Always(429, "retry-after:900"), sim.Working(5), "/login"))
	tab := w.Open(Config{})
	named := func(r *Request) { r.Scope = "all" }
	tab.Get("/login", named)
	w.RunFor(100)
	assert.Equal(t, CodePaused, tab.Get("/feed", named).Code)
}

func TestEverNewPathsKeepStateBounded(t *testing.T) {
	w := sim.New(1, 1, sim.Always(200, "ratelimit:limit=100, remaining=99, reset=60"))
	tab := w.Open(Config{})
	calls := tab.Job("/f%d/x", 3000)
	for i := range 3000 {
		calls = append(calls, tab.Get("/", func(r *Request) { r.URL = fmt.Sprint("https://", i, ".test/") }))
		w.RunFor(2)
	}
	w.Run()
	succeeded, _ := sim.Summary(calls)
	assert.Equal(t, 6000, succeeded)
	scopes := scopesOf(t, tab)
	assert.LessOrEqual(t, len(scopes), 1024)
	for _, s := range scopes {
		assert.LessOrEqual(t, len(s.Reaches), 256)
	}
}

func TestTroubleOnOnePathLeavesThoseThatShareItsQuota(t *testing.T) {
	for name, trouble := range map[string]sim.Reply{
		"a lock":                      {Status: 429, Fields: "retry-after:900"},
		"a lock that shows the quota": {Status: 429, Fields: "retry-after:900\nratelimit:limit=1000, remaining=900, reset=900"},
		"a fault":                     {Status: 502},
		"a dead end":                  {Status: NetworkError},
	} {
		for _, path := range []string{"/api/a", "/api/new"} {
			api := sim.Limited(&sim.Window{Limit: 1000, Ms: 900_000}, sim.IETF)
			w := sim.New(1, 10, sim.Until(2000, api, sim.Under(func(*sim.World, string) sim.Reply { return trouble }, api, path)))
			tab := w.Open(Config{})
			for _, letter := range "abcdefghijkl" {
				tab.Get("/api/" + string(letter))
			}
			w.After(1100, func() { tab.Job(path+"?%d", 30) })
			var others []*sim.Call
			w.After(30_000, func() { others = append(tab.Job("/api/b?%d", 3), tab.Job("/api/feed?%d", 3)...) })
			w.Run()
			succeeded, lengthMs := sim.Summary(others)
			assert.Equal(t, 6, succeeded, "%s on %s", name, path)
			assert.Less(t, lengthMs, 50.0, "%s on %s", name, path)
		}
	}
}

func TestAHiddenLimitInFrontOfAQuotaIsLearned(t *testing.T) {
	front, api := sim.Limited(&sim.Bucket{PerSecond: 10, Burst: 5}, sim.Bare(503)), sim.Limited(&sim.Window{Limit: 1000, Ms: 60_000}, sim.IETF)
	w := sim.New(1, 3, func(w *sim.World, path string) sim.Reply {
		if reply := front(w, path); reply.Status != 200 {
			return reply
		}
		return api(w, path)
	})
	calls := w.Open(Config{}).Job("/items/%d", 200)
	w.Run()
	succeeded, lengthMs := sim.Summary(calls)
	assert.Equal(t, 200, succeeded)
	assert.Less(t, w.Refusals, 45)
	assert.Less(t, lengthMs, 1.25*19_500)
}

func TestAPastOutageDoesNotTiePathsTogether(t *testing.T) {
	for name, trouble := range map[string]sim.Server{"a lock": sim.Always(429, "retry-after:900"), "a fault": sim.Always(502, "")} {
		for _, path := range []string{"/api/a", "/api/new"} {
			w := sim.New(1, 10, sim.Until(1500, sim.Always(NetworkError, ""), sim.Until(20_000, sim.Working(0), sim.Under(trouble, sim.Working(0), path))))
			tab := w.Open(Config{})
			for _, letter := range "abcdefghijkl" {
				tab.Get("/api/" + string(letter))
			}
			w.After(20_000, func() { tab.Job(path+"?%d", 30) })
			var others []*sim.Call
			w.After(40_000, func() { others = append(tab.Job("/api/b?%d", 3), tab.Job("/api/feed?%d", 3)...) })
			w.Run()
			succeeded, lengthMs := sim.Summary(others)
			assert.Equal(t, 6, succeeded, "%s on %s", name, path)
			assert.Less(t, lengthMs, 50.0, "%s on %s", name, path)
		}
	}
}

func TestALongPauseRejectsAtOnceAmongManyQueues(t *testing.T) {
	ownQuota := sim.Always(200, "ratelimit:limit=100, remaining=99, reset=60")
	w := sim.New(1, 1, sim.Under(sim.Always(429, "retry-after:3600"), sim.Under(sim.Working(60_000), ownQuota, "/slow"), "/locked"))
	tab := w.Open(Config{Concurrency: 1})
	tab.Get("/locked")
	tab.Job("/items/%d", 20)
	w.RunFor(1000)
	tab.Get("/slow")
	tab.Job("/items/%d", 20)
	assert.Equal(t, CodePaused, tab.Get("/locked").Code)
}
