// Command hooks times the React hooks beside what an app would write without them.
package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

// libraries is bundled as one module, so that the hooks and the page share one React.
const libraries = `export { createElement, useEffect, useLayoutEffect, useState } from "react";
export { flushSync } from "react-dom"; export { createRoot } from "react-dom/client";
export { createGovernor } from "../../js/dist/index.js"; export * from "../../js/dist/react.js";`

const budgetMs = 2000

// cost is for one step of a row.
type cost struct{ Microseconds, Renders float64 }

var rows = []struct{ id, label string }{
	{"search", "`useSearch`: from a key to its result on the page"},
	{"searchMany", "The same in 100 boxes at once, for each"},
	{"rerender", "`useSearch`: a render with the same text"},
	{"snapshot", "`useSnapshot`: a task, with 100 components that show whether anything is queued"},
}

func main() { report.Main("hooks", "The React hooks", run) }

func run(ctx context.Context, r *report.Report) error {
	bundle, err := stage.Bundle(ctx, libraries)
	if err != nil {
		return err
	}
	s, err := stage.Start(ctx, "hooks")
	if err != nil {
		return err
	}
	defer s.Close()
	s.Mux.HandleFunc("/libraries.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = w.Write(bundle)
	})
	page, err := s.Open(s.URL)
	if err != nil {
		return err
	}
	r.Text("React's production build in Chromium, over a stub `fetch` that answers at once, with `debounce: 0`. The plain search " +
		"is `useEffect`, `fetch` and an `AbortController`, with data, error and pending states and no limits or retries. The plain " +
		"snapshot is `governor.subscribe` into `useState`. Each time is the least of the rounds that fit in 2 s, taken in turns.")
	var cells [][]string
	for _, row := range rows {
		r.Progress("%s", row.label)
		c, err := stage.Call[struct{ Plain, Flyball cost }](page, "measure", row.id, budgetMs)
		if err != nil {
			return err
		}
		cells = append(cells, []string{
			row.label, fmt.Sprintf("%.0f", c.Plain.Microseconds), fmt.Sprintf("%.0f", c.Flyball.Microseconds),
			fmt.Sprintf("%.2f x", c.Flyball.Microseconds/c.Plain.Microseconds),
			fmt.Sprintf("%.0f / %.0f", c.Plain.Renders, c.Flyball.Renders),
		})
	}
	r.Table([]string{"Step", "Plain, µs", "Flyball, µs", "Ratio", "Renders, plain / Flyball"}, cells)
	return nil
}
