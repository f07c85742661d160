// Package report turns one benchmark part's results into its section of docs/benchmarks.md.
package report

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"
)

// Root is the repository's root, seen from e2e/bench, where every part runs.
const Root = "../.."

// Report collects a part's Markdown.
type Report struct {
	name    string
	began   time.Time
	body    strings.Builder
	targets [][]string
	charts  map[string]string
	missed  int
}

// Main runs one part and prints its section. With -write it also replaces the section in docs/benchmarks.md.
// A missed target is published like a met one; only a part that could not measure exits non-zero.
func Main(name, title string, run func(context.Context, *Report) error) {
	write := flag.Bool("write", false, "rewrite this part's section of docs/benchmarks.md")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	r := &Report{name: name, began: time.Now(), charts: map[string]string{}}
	err := run(ctx, r)
	stop()
	if err == nil {
		section := r.section(title)
		fmt.Println(section)
		r.Progress("%d of %d targets met", len(r.targets)-r.missed, len(r.targets))
		if *write {
			err = r.publish(section)
		}
	}
	if err != nil {
		r.Progress("failed: %v", err)
		os.Exit(1)
	}
}

// Progress tells the person waiting what is being measured.
func (r *Report) Progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "[%s %4.0fs] %s\n", r.name, time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

// Text adds a paragraph of Markdown.
func (r *Report) Text(format string, args ...any) {
	fmt.Fprintf(&r.body, format, args...)
	r.body.WriteString("\n\n")
}

// Table adds a table.
func (r *Report) Table(header []string, rows [][]string) {
	line := func(cells []string) { r.body.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	line(header)
	r.body.WriteString(strings.Repeat("|---", len(header)) + "|\n")
	for _, row := range rows {
		line(row)
	}
	r.body.WriteString("\n")
}

// Target records a goal and its result, for the table that ends the section.
func (r *Report) Target(measure, want, got string, met bool) {
	verdict := "met"
	if !met {
		verdict = "**missed**"
		r.missed++
	}
	r.targets = append(r.targets, []string{measure, want, got, verdict})
}

func (r *Report) section(title string) string {
	if len(r.targets) > 0 {
		r.Table([]string{"Measure", "Target", "Result", "Verdict"}, r.targets)
	}
	return fmt.Sprintf("## %s\n\n`make bench PART=%s`\n\n%s", title, r.name, r.body.String())
}
