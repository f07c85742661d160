// Package docs checks the manual: its examples compile, its guide and recipes work, and its links lead somewhere.
//
// Every go, ts, tsx and js block is checked. A block may be a fragment: Go's imports are supplied, and unused
// variables and stray returns are forgiven. The names in goPrelude and app/prelude.d.ts are declared already. Declare
// others in a comment above the fence, in the block's language:
//
//	<!-- given: var db *sql.DB -->
package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/browser"
)

func TestMain(m *testing.M) { browser.Main(m) }

// page is a Markdown file, named from the repository's root.
type page struct{ name, text string }

// example is a fenced block.
type example struct {
	page, language, given, code string
	line                        int // of the opening fence
}

func (e example) String() string { return fmt.Sprintf("%s:%d", filepath.Base(e.page), e.line) }

var fenced = regexp.MustCompile("(?m)(?:<!-- given:((?:[^-]|-[^-])*)-->\\s*)?^ *(```)(\\w*).*\n((?s).*?)^ *```$")

func readPage(t *testing.T, name string) page {
	text, err := os.ReadFile(filepath.Join(browser.Root(), name))
	require.NoError(t, err)
	return page{name, string(text)}
}

func pages(t *testing.T) (all []page) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(browser.Root(), pattern))
		require.NoError(t, err)
		for _, path := range paths {
			all = append(all, readPage(t, filepath.Join(filepath.Dir(pattern), filepath.Base(path))))
		}
	}
	require.NotEmpty(t, all)
	return all
}

func (p page) examples() (all []example) {
	for _, at := range fenced.FindAllStringSubmatchIndex(p.text, -1) {
		group := func(n int) string { return p.text[max(at[2*n], 0):max(at[2*n+1], 0)] }
		line := 1 + strings.Count(p.text[:at[4]], "\n")
		all = append(all, example{page: p.name, given: group(1), language: group(3), code: group(4), line: line})
	}
	return all
}

// section is the part of the page under a second-level heading.
func (p page) section(t *testing.T, heading string) page {
	_, text, found := strings.Cut(p.text, "\n## "+heading+"\n")
	require.True(t, found, heading)
	text, _, _ = strings.Cut(text, "\n## ")
	return page{p.name, text}
}

// prose is the page without its fenced blocks.
func (p page) prose() string { return fenced.ReplaceAllString(p.text, "") }

func examplesIn(t *testing.T, languages ...string) (all []example) {
	for _, p := range pages(t) {
		for _, e := range p.examples() {
			if slices.Contains(languages, e.language) {
				all = append(all, e)
			}
		}
	}
	require.NotEmpty(t, all)
	return all
}
