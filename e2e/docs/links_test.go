package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/browser"
	"github.com/flyball/flyball/e2e/internal/project"
)

var (
	heading     = regexp.MustCompile(`(?m)^#+ +(.*?) *$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestRelativeLinks(t *testing.T) {
	for _, p := range pages(t) {
		t.Run(p.name, func(t *testing.T) {
			for _, to := range project.RelativeLinks(t, p.text) {
				target := p.name
				if to.Path != "" {
					target = filepath.Join(filepath.Dir(p.name), to.Path)
				}
				_, err := os.Stat(filepath.Join(browser.Root(), target))
				if assert.NoError(t, err, to) && to.Fragment != "" && filepath.Ext(target) == ".md" {
					assert.Contains(t, readPage(t, target).anchors(), to.Fragment, to)
				}
			}
		})
	}
}

// anchors names the page's headings as GitHub does.
func (p page) anchors() (all []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(p.prose(), -1) {
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		all = append(all, anchor)
	}
	return all
}
