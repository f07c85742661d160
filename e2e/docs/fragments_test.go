package docs

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// checkFragments runs the recipes that are a few statements, each between what it takes as given and a use of it.
func checkFragments(t *testing.T, s site) {
	const shared = "const governor = createGovernor(); await governor.ready;"
	for _, c := range []struct {
		heading, before, after, returns string
		firstStatus                     int
		sent                            []string
	}{{
		heading: "Autosave", firstStatus: http.StatusServiceUnavailable,
		before: shared + `const editor = document.createElement("textarea"), shown = [], showSaved = (saved) => shown.push(saved);`,
		after: `for (editor.value of ["a", "ab"]) editor.dispatchEvent(new Event("input"));
			await until(() => shown.length === 2); return shown.join()`,
		returns: "true,true", sent: []string{"PUT /api/notes/7 ab", "PUT /api/notes/7 ab"},
	}, {
		heading: "A large job behind a live page", firstStatus: http.StatusTooManyRequests,
		before: shared + `const ids = [1, 2], stored = [], store = (item) => stored.push(item);`, after: "return stored.join()",
		returns: "/api/items/1,/api/items/2", sent: []string{"GET /api/items/1 ", "GET /api/items/1 ", "GET /api/items/2 ", "GET /api/items/2 "},
	}, {
		heading: "GraphQL and other queries sent by POST", firstStatus: http.StatusServiceUnavailable,
		before: shared + `const query = "{}", q = 1;`, after: `return ""`,
		sent: []string{`POST /graphql {"query":"{}","variables":{"q":1}}`, `POST /graphql {"query":"{}","variables":{"q":1}}`},
	}, {
		heading: "An API with a published quota", firstStatus: http.StatusOK,
		after: `await Promise.all(Array.from({ length: 50 }, async () => (await governor.fetch("/api/a")).text()));
			return governor.fetch("/api/a", { signal: AbortSignal.timeout(200) }).then(() => "sent", () => "held")`,
		returns: "held", sent: slices.Repeat([]string{"GET /api/a "}, 50),
	}, {
		heading: "Retrying a 500", firstStatus: http.StatusInternalServerError,
		before: shared + `const url = "/api/a";`, after: `return ""`, sent: []string{"GET /api/a ", "GET /api/a "},
	}, {
		heading: "Testing your app", after: `return (await governor.fetch("/api/cities")).text()`, returns: `["Oslo"]`,
	}} {
		t.Run(c.heading, func(t *testing.T) {
			_, section, found := strings.Cut(readPage(t, "docs/recipes.md").text, "\n## "+c.heading+"\n")
			require.True(t, found)
			section, _, _ = strings.Cut(section, "\n## ")
			examples := page{text: section}.examples()

			var seen journal
			tab := s.open(t, "index", func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if seen.add(r.Method+" "+r.URL.Path+" "+string(body)) == 1 {
					w.WriteHeader(c.firstStatus)
				}
				_, _ = io.WriteString(w, `"`+r.URL.Path+`"`)
			})
			assert.Equal(t, c.returns, run[string](t, tab, "const { createGovernor } = recipe;"+c.before+examples[len(examples)-1].code+c.after))
			assert.ElementsMatch(t, c.sent, seen.all())
		})
	}
}
