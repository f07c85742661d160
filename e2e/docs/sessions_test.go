package docs

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func checkToken(t *testing.T, s site) {
	var refreshes, valid, refreshStatus atomic.Int32
	var user atomic.Value
	user.Store("ann")
	refreshStatus.Store(http.StatusOK)
	var applied journal
	tab := s.open(t, "with-token", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/auth/refresh":
			valid.Store(refreshes.Add(1))
			w.WriteHeader(int(refreshStatus.Load()))
			fmt.Fprintf(w, `{"token": "%d", "user": %q}`, valid.Load(), user.Load())
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer ", valid.Load()) || r.URL.Path == "/api/never":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			assert.Equal(t, 1, applied.add(string(body)), "times that %q was applied", body)
		}
	})
	// post makes calls while the page's token is no good, and returns their distinct outcomes.
	post := func(path string, calls int) []string {
		valid.Store(-1)
		return slices.Compact(run[[]string](t, tab, fmt.Sprintf(`return Promise.all(Array.from({ length: %d }, () =>
			recipe.governor.fetch(%q, { method: "POST", body: crypto.randomUUID() }).then(({ status }) => "" + status, String)))`, calls, path)))
	}

	for round := range 2 {
		assert.Equal(t, []string{"200"}, post("/api/orders", 20))
		assert.EqualValues(t, round+1, refreshes.Load())
	}
	assert.Equal(t, []string{"401"}, post("/api/never", 1))
	assert.EqualValues(t, 3, refreshes.Load())

	refreshStatus.Store(http.StatusInternalServerError)
	assert.Equal(t, []string{"Error: the refresh got status 500"}, post("/api/orders", 3))
	refreshStatus.Store(http.StatusOK)
	assert.Equal(t, []string{"200"}, post("/api/orders", 1))
	user.Store("bob")
	assert.Contains(t, post("/api/orders", 1)[0], "someone else")
	assert.Len(t, applied.all(), 41)

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization")
		assert.Empty(t, r.Header.Get("Authorization"))
	}))
	t.Cleanup(other.Close)
	assert.Equal(t, []string{"200"}, post(other.URL, 1))
}

func checkSigningOut(t *testing.T, s site) {
	var seen journal
	tab := s.open(t, "sign-out", func(_ http.ResponseWriter, r *http.Request) { seen.add(r.Method + " " + r.URL.Path) })
	assert.Equal(t, []any{false, "ann", true, "cancelled", "cancelled"}, run[[]any](t, tab, `
		const { governor, session, signOut } = recipe;
		session.user = "ann";
		const wait = (url, init) => governor.fetch(url, { latest: url, debounce: 600_000, ...init }).catch(({ code }) => code);
		const calls = [wait("/api/feed"), wait("/api/note", { method: "PUT" })];
		window.confirm = () => false;
		const declined = [await signOut(), session.user];
		window.confirm = () => true;
		return [...declined, await signOut(), ...await Promise.all(calls)]`))
	assert.Equal(t, []string{"DELETE /auth/session"}, seen.all())

	assert.Zero(t, run[int](t, tab, `
		const { governor, session, signOut } = recipe;
		session.user = "ann";
		const outbox = window.outbox = await governor.outbox();
		governor.fetch("/api/booking", { method: "POST", durable: true, latest: "booking", debounce: 600_000 }).catch(() => {});
		while (!(await outbox.list()).length);
		await signOut();
		session.user = "bob";
		await outbox.retry();
		window.confirm = () => { throw new Error("asked with nothing unsaved") };
		const listed = (await outbox.list()).length;
		await signOut();
		return listed`))
	assert.NotContains(t, seen.all(), "POST /api/booking")
	run[any](t, tab, `recipe.session.user = "ann"; await outbox.retry(); while ((await outbox.list()).length); return 0`)
	assert.Contains(t, seen.all(), "POST /api/booking")
}
