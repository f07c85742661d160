// Command apis runs the official OpenAI, Anthropic and GitHub clients against mocks of those APIs' limits.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"os/exec"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
)

const (
	calls          = 200
	charsPerToken  = 4
	tokensPerChunk = 10
	firstToken     = 150 * time.Millisecond
	chunkGap       = 20 * time.Millisecond
	githubWindow   = 20 * time.Second
	// plenty is a limit that is never reached.
	plenty = 1e8
)

// row is an account. Its limits are by the minute, or for GitHub by the window.
type row struct {
	label, api       string
	requests, tokens float64
	overloaded       float64
	empty, noCost    bool
}

// call is a prompt's and an answer's size in tokens.
type call struct{ Input, Output int }

type result struct {
	Done     int
	Seconds  float64
	refusals int
}

func (r result) String() string { return fmt.Sprintf("%d / %d / %.1f", r.Done, r.refusals, r.Seconds) }

var clients = []string{"flyball", "queue", "tuned"}

func main() { report.Main("apis", "Official SDKs against their APIs' limits", run) }

// job draws sizes that are even in their logarithm.
func job() (all []call, tokens float64) {
	random := rand.New(rand.NewPCG(7, 7))
	for range calls {
		c := call{Input: int(20 * math.Pow(400, random.Float64())), Output: int(10 * math.Pow(50, random.Float64()))}
		all, tokens = append(all, c), tokens+float64(c.Input)
	}
	return all, tokens
}

// ideal is the time until the limits have allowed the whole job, and the last call's first token has come.
func (r row) ideal(tokens float64) float64 {
	if r.api == "github" {
		return (math.Ceil(calls/r.requests)-1)*githubWindow.Seconds() + firstToken.Seconds()
	}
	return 60*max(calls/r.requests-1, tokens/r.tokens-1, 0) + firstToken.Seconds()
}

func run(ctx context.Context, r *report.Report) error {
	all, tokens := job()
	budget := math.Round(0.6 * tokens)
	rows := []row{{label: "Octokit, 70 requests a window", api: "github", requests: 70}}
	for _, vendor := range [][2]string{{"openai", "OpenAI"}, {"anthropic", "Anthropic"}} {
		api, name := vendor[0], vendor[1]
		rows = append(rows,
			row{label: name + ", by requests", api: api, requests: 120, tokens: plenty},
			row{label: name + ", by tokens, with `cost`", api: api, requests: 5000, tokens: budget},
			row{label: name + ", by tokens, without", api: api, requests: 5000, tokens: budget, noCost: true},
			row{label: name + ", 10% 529s", api: api, requests: plenty, tokens: plenty, overloaded: 0.1},
			row{label: name + ", an empty account", api: api, requests: plenty, tokens: plenty, empty: true})
	}
	results := make([][3]result, len(rows))
	var running errgroup.Group
	running.SetLimit(9)
	for i, row := range rows {
		for j, client := range clients {
			// Starting Node takes a processor for a second, which would be timed as another's.
			time.Sleep(time.Second)
			running.Go(func() (err error) {
				r.Progress("%s: %s", row.label, client)
				results[i][j], err = measure(ctx, row, client, all)
				return err
			})
		}
	}
	if err := running.Wait(); err != nil {
		return err
	}
	var table [][]string
	for i, row := range rows {
		ours, ideal := results[i][0], row.ideal(tokens)
		shown := "-"
		if ideal > 1 {
			shown = fmt.Sprintf("%.1f", ideal)
		}
		table = append(table, []string{row.label, shown, ours.String(), results[i][1].String(), results[i][2].String()})
		switch {
		case row.empty:
			r.Target(row.label, "all settled in 10 s", fmt.Sprintf("%.1f s", ours.Seconds), ours.Seconds <= 10)
		case row.overloaded > 0:
			r.Target(row.label, "nothing lost", fmt.Sprintf("%d done", ours.Done), ours.Done == calls)
		case !row.noCost:
			r.Target(row.label, "nothing lost, 3 refusals, 1.1 x ideal", fmt.Sprintf("%d done, %d, %.2f x", ours.Done, ours.refusals, ours.Seconds/ideal),
				ours.Done == calls && ours.refusals <= 3 && ours.Seconds <= 1.1*ideal)
		}
	}
	r.Text("%d calls made at once in Node, through each vendor's own client, to a mock on loopback that sends the fields which that vendor documents. "+
		"Prompts are 20 to 8,000 tokens and answers 10 to 500, streamed. The model APIs' limits are buckets that refill by the minute; GitHub's hour is cut to %.0f s. "+
		"Flyball is passed as the client's `fetch`, and the client's own settings are left alone. "+
		"Beside it is p-queue at 6 with the client's own retries (for Octokit, its throttling plugin), and then tuned: 20 at once with 5 retries. "+
		"Cells are completed / refusals for rate / seconds, from one run.", calls, githubWindow.Seconds())
	r.Table([]string{"Account", "Ideal, s", "Flyball", "p-queue", "Tuned"}, table)
	return nil
}

func measure(ctx context.Context, r row, client string, all []call) (got result, err error) {
	m := newMock(r)
	server := httptest.NewServer(m)
	defer server.Close()
	input, err := json.Marshal(map[string]any{"api": r.api, "client": client, "url": server.URL, "calls": all, "priced": !r.noCost})
	if err != nil {
		return got, err
	}
	ctx, stop := context.WithTimeout(ctx, 10*time.Minute)
	defer stop()
	output, err := stage.Pipe(exec.CommandContext(ctx, "node", "apis/client.js"), input)
	if err != nil {
		return got, err
	}
	got.refusals = m.refusals
	return got, json.Unmarshal(output, &got)
}
