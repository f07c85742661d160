package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// publish replaces the text between this part's markers, or appends it if the page has none.
func (r *Report) publish(section string) error {
	docs := filepath.Join(Root, "docs")
	for file, svg := range r.charts {
		if err := os.WriteFile(filepath.Join(docs, file), []byte(svg), 0o644); err != nil {
			return err
		}
	}
	path := filepath.Join(docs, "benchmarks.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	opening, closing := fmt.Sprintf("<!-- %s -->\n", r.name), fmt.Sprintf("<!-- /%s -->\n", r.name)
	before, rest, _ := strings.Cut(string(page), opening)
	_, after, _ := strings.Cut(rest, closing)
	return os.WriteFile(path, []byte(before+opening+section+closing+after), 0o644)
}
