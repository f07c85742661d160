package docs

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var codeSpan = regexp.MustCompile("`[^`]*`")

// TestEveryNameIsInTheManual looks for the package's options, methods, error codes and reasons for waiting.
func TestEveryNameIsInTheManual(t *testing.T) {
	const members, codes = `(?m)^  (?:readonly )?(\w+)[?(<:]`, `(?:\||code:) "([a-z-]+)"`
	for _, c := range []struct{ source, pattern, page string }{
		{"types.ts", members, "js-api.md"},
		{"call/types.ts", members, "js-api.md"},
		{"call/types.ts", `(?m)^  \| "(\w+)"`, "symptoms.md"},
		{"call/errors.ts", `(?m)^  "?([a-z-]+)"?: "`, "symptoms.md"},
		{"outbox/types.ts", members, "outbox.md"},
		{"outbox/types.ts", codes, "outbox.md"},
	} {
		names := regexp.MustCompile(c.pattern).FindAllStringSubmatch(readPage(t, "js/src/"+c.source).text, -1)
		require.NotEmpty(t, names, c)
		spans := codeSpan.FindAllString(readPage(t, "docs/"+c.page).prose(), -1)
		for _, name := range names {
			named := regexp.MustCompile(`\b` + name[1] + `\b`).MatchString
			assert.True(t, slices.ContainsFunc(spans, named), "%s of %s is not in %s", name[1], c.source, c.page)
		}
	}
}
