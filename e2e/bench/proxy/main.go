// Command proxy measures flyball-proxy: its cost beside nginx and a bare ReverseProxy, an overloaded Express service
// behind it, and one quota over three of it.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"strings"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

var (
	only      = flag.String("only", "cost express quota", "the measurements to make")
	firstSeed = flag.Uint64("seed", 1, "the first of the seeds")
)

// bench is what the measurements share. Their servers are killed when their context ends.
type bench struct {
	*report.Report
	stage *stage.Stage
	dir   string
}

func main() {
	if len(os.Args) == 4 && os.Args[1] == bareCommand {
		log.Fatal(serveBare(os.Args[2], os.Args[3] == "true"))
	}
	report.Main("proxy", "The proxy and the shared quota", func(ctx context.Context, r *report.Report) (err error) {
		b := &bench{Report: r}
		if b.dir, err = os.MkdirTemp("", "flyball"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
		if b.stage, err = stage.Start(ctx, "proxy"); err != nil {
			return err
		}
		defer b.stage.Close()
		measurements := map[string]func(context.Context) error{"cost": b.cost, "express": b.express, "quota": b.quota}
		for name := range strings.FieldsSeq(*only) {
			if err := measurements[name](ctx); err != nil {
				return err
			}
		}
		return nil
	})
}
