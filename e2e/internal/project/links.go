package project

import (
	"net/url"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	code = regexp.MustCompile("(?ms)^ *```.*?^ *```$|`[^`]*`")
	link = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: +|\b(?:src|href)=")([^)"\s]+)`)
)

// RelativeLinks returns the targets of a Markdown page's links and images, other than absolute URLs.
func RelativeLinks(t testing.TB, markdown string) (all []*url.URL) {
	t.Helper()
	for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(markdown, ""), -1) {
		to, err := url.Parse(match[1])
		require.NoError(t, err)
		if !to.IsAbs() {
			all = append(all, to)
		}
	}
	return all
}
