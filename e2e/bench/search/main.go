// Command search times the demo's city search on an unloaded server.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/demoproc"
)

const (
	rounds = 1000
	// budget ends the run early on a slow machine.
	budget = 15 * time.Second
	target = 10 * time.Millisecond
)

// shape is a kind of query, made from a city's name.
type shape struct {
	name  string
	query func(city []rune) string
	times []time.Duration
}

func main() { report.Main("search", "Demo search", run) }

func run(ctx context.Context, r *report.Report) error {
	data, err := os.MkdirTemp("", "flyball-search")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	began := time.Now()
	demo, err := demoproc.Start(ctx, data)
	if err != nil {
		return err
	}
	defer demo.Kill()
	if _, err := search(demo.URL, "s"); err != nil {
		return err
	}
	startUp := time.Since(began)

	shapes := []*shape{
		{name: "One letter", query: func([]rune) string { return letters(1, "") }},
		{name: "The start of a name", query: func(city []rune) string { return string(city[:1+rand.N(len(city))]) }},
		{name: "A whole name", query: func(city []rune) string { return string(city) }},
		{name: "Two to four initials", query: func([]rune) string { return letters(2+rand.N(3), " ") }},
		{name: "128 one-letter words", query: func([]rune) string { return letters(128, " ") }},
	}
	r.Progress("%d queries of each of %d shapes", rounds, len(shapes))
	for round := 0; round < rounds && time.Since(began) < budget && ctx.Err() == nil; {
		cities, err := search(demo.URL, letters(3, ""))
		if err != nil {
			return err
		}
		if len(cities) == 0 {
			continue
		}
		round++
		for _, s := range shapes {
			query := s.query([]rune(cities[rand.N(len(cities))].Name))
			sent := time.Now()
			if _, err := search(demo.URL, query); err != nil {
				return err
			}
			s.times = append(s.times, time.Since(sent))
		}
	}
	if len(shapes[0].times) == 0 {
		return fmt.Errorf("no query was timed within %v", budget)
	}

	r.Text("One client asks `bin/flyball-demo` over loopback HTTP, one query at a time, with the shapes interleaved and "+
		"drawn afresh in each run. Times include admission and reading the JSON. From starting the program on an empty "+
		"directory to its first result took %d ms.", startUp.Milliseconds())
	var rows [][]string
	var worst time.Duration
	for _, s := range shapes {
		slices.Sort(s.times)
		n := len(s.times)
		worst = max(worst, s.times[n*99/100])
		rows = append(rows, []string{s.name, strconv.Itoa(n), ms(s.times[n/2]), ms(s.times[n*99/100])})
	}
	r.Table([]string{"Query", "Count", "p50", "p99"}, rows)
	r.Target("Demo search, p99 of the slowest shape", "at most 10 ms", ms(worst), worst <= target)
	return nil
}

func search(origin, query string) (cities []struct{ Name string }, err error) {
	response, err := http.Get(origin + "/api/search?q=" + url.QueryEscape(query))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("searching for %q: %s", query, response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&struct{ Results any }{&cities})
	return cities, err
}

func letters(n int, separator string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = string('a' + rand.N[rune](26))
	}
	return strings.Join(all, separator)
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
