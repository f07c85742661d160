package docs

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// checkFragments runs the examples that are a few statements, each between what it takes as given and a use of it.
func checkFragments(t *testing.T, s site) {
	const shared = "const governor = createGovernor(); await governor.ready;"
	for _, c := range []struct {
		page, heading, before, after, returns string
		firstStatus                           int
		sent                                  []string
	}{{
		page: "symptoms", heading: "My call is waiting",
		before: shared + `const printed = [], console = { log: (url, reason) => printed.push(new URL(url).pathname + " " + reason) };
			governor.pause("held");
			governor.fetch("/api/a", { latest: "a", debounce: 600_000 });
			governor.fetch("/api/b", { group: "held" });
			await null;`,
		after: "return printed.join()", returns: "/api/a debounce,/api/b suspended",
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
			examples := readPage(t, "docs/"+cmp.Or(c.page, "recipes")+".md").section(t, c.heading).examples()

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
