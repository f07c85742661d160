package docs

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

// outcome is what app/recipes.jsx reports.
type outcome struct {
	Shown string
	Waits []string
}

func checkClients(t *testing.T, s site) {
	var requests, firstStatus atomic.Int32
	api := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if requests.Add(1) == 1 {
			w.WriteHeader(int(firstStatus.Load()))
		}
		_ = json.NewEncoder(w).Encode(r.FormValue("q"))
	}

	for _, library := range []string{"query", "swr", "ky", "axios"} {
		t.Run(library, func(t *testing.T) {
			tab := s.open(t, "recipes", api)
			search := func(status int32, texts ...string) outcome {
				requests.Store(0)
				firstStatus.Store(status)
				return browser.MustCall[outcome](t, tab, "recipe.search", library, texts)
			}
			oneCall := []string{"debounce"} // which also shows that `latest` reached the governor

			assert.Equal(t, outcome{`"a&b"`, oneCall}, search(http.StatusTooManyRequests, "a&b"), "the governor retries")
			assert.EqualValues(t, 2, requests.Load())

			assert.Equal(t, outcome{"failed", oneCall}, search(http.StatusInternalServerError, "c"), "the library does not")
			assert.EqualValues(t, 1, requests.Load())

			assert.Equal(t, `"os"`, search(http.StatusOK, "os", "osl", "os").Shown, "a letter is typed and deleted")
		})
	}
}

func checkAxiosUploads(t *testing.T, s site) {
	var seen journal
	tab := s.open(t, "with-axios", func(w http.ResponseWriter, r *http.Request) {
		body := r.Body
		if file, _, err := r.FormFile("file"); err == nil {
			body = file
		}
		size, _ := io.Copy(io.Discard, body)
		if seen.add(r.URL.Path) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, r.Proto, " ", size)
	})
	assert.Equal(t, []string{"HTTP/1.1 3000000 1", "HTTP/1.1 3000000 1", "HTTP/1.1 7 1"}, run[[]string](t, tab, `
		const file = new File([new Uint8Array(3e6)], "a.bin");
		const form = new FormData();
		form.set("file", file);
		return Promise.all([file, form, { a: 1 }].map(async (body, i) => {
			let last;
			const { data } = await recipe.api.post("/api/uploads/" + i, body, { onUploadProgress: (event) => { last = event } });
			return data + " " + last.progress;
		}))`))
	assert.Len(t, seen.all(), 6)
}

func checkComponents(t *testing.T, s site) {
	for _, framework := range []string{"vue", "svelte"} {
		t.Run(framework, func(t *testing.T) {
			var seen journal
			tab := s.open(t, "components", func(w http.ResponseWriter, r *http.Request) {
				switch q := r.FormValue("q"); {
				case q == "<b>!":
					w.WriteHeader(http.StatusInternalServerError)
				case seen.add(q) == 1:
					w.WriteHeader(http.StatusTooManyRequests)
				default:
					_ = json.NewEncoder(w).Encode([]string{q + " city"})
				}
			})
			run[any](t, tab, `window.unmount = recipe.`+framework+`(); document.querySelector("input").focus(); return 0`)
			require.NoError(t, tab.Compose("<b>"))
			run[any](t, tab, `await until(() => document.querySelector("li")?.textContent === "<b> city"); return 0`)
			require.NoError(t, tab.Compose("<b>!"))
			assert.Zero(t, run[int](t, tab, `
				await until(() => document.querySelector("p")?.textContent === "The search failed.");
				const input = Object.assign(document.querySelector("input"), { value: "late" });
				await unmount();
				let calls = 0;
				recipe.governor.trace((event) => event === "called" && calls++);
				input.dispatchEvent(new InputEvent("input"));
				return calls`), "searches after unmounting")
			assert.Empty(t, tab.Errors())
		})
	}
}

func checkTelemetry(t *testing.T, s site) {
	var seen journal
	tab := s.open(t, "telemetry", func(w http.ResponseWriter, r *http.Request) {
		if seen.add(r.URL.Path) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	assert.ElementsMatch(t, []string{"GET /api/old", "GET /api/new sent 429 sent 200", "task  sent 0 error"}, run[[]string](t, tab, `
		const { fetch, run } = recipe.governor;
		return recipe.spansOf(() => Promise.allSettled([
			fetch("/api/old", { latest: "s" }), fetch("/api/new?key=secret", { latest: "s" }), run(() => Promise.reject(new Error())),
		]))`))
}

func checkBatching(t *testing.T, s site) {
	var seen journal
	tab := s.open(t, "batching", func(w http.ResponseWriter, r *http.Request) {
		ids := r.URL.Query()["id"]
		if seen.add(ids[0]) == 1 && ids[0] == "&0" {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		var users []map[string]string
		for _, id := range slices.Backward(ids) {
			if id != "&7" {
				users = append(users, map[string]string{"id": id, "name": "user " + id})
			}
		}
		_ = json.NewEncoder(w).Encode(users)
	})
	assert.Equal(t, []string{"Error: no user &7"}, run[[]string](t, tab, `
		const users = await recipe.users.loadMany(Array.from({ length: 250 }, (_, i) => "&" + i));
		return users.filter((user, i) => user.name !== "user &" + i).map(String)`))
	assert.ElementsMatch(t, []string{"&0", "&0", "&100", "&200"}, seen.all())
}
