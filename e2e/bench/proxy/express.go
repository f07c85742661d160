package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/internal/fleet"
	"github.com/flyball/flyball/e2e/internal/loadsim"
)

var (
	connections = flag.Int("connections", 8, "in Express's pool")
	queryTime   = flag.Duration("query", 40*time.Millisecond, "the mean time that a search holds a connection")
)

const (
	overload, floods          = 3, 3
	warm, length, patience    = 2 * time.Second, 10 * time.Second, time.Second
	throughProxy, unprotected = "Through the proxy", "Unprotected"
)

func capacity() float64 { return float64(*connections) / queryTime.Seconds() }

func searches(load float64) *flow {
	return &flow{perSecond: load * capacity(), patience: patience, draw: func(random *rand.Rand) (string, float64) {
		seconds := queryTime.Seconds() * loadsim.Lognormal(0.5)(random)
		return fmt.Sprintf("/search?ms=%.0f", 1000*seconds), seconds
	}}
}

// others are the routes that do not use the pool: a quick one, a slow one, and then three that are broken.
func others() []*flow {
	return []*flow{
		{perSecond: 100, patience: patience, draw: func(random *rand.Rand) (string, float64) { return fmt.Sprint("/products/", random.IntN(1000)), 0 }},
		{perSecond: 20, patience: 3 * patience, draw: func(random *rand.Rand) (string, float64) { return fmt.Sprint("/report?ms=", 200+random.IntN(1300)), 0 }},
		{perSecond: 20, patience: patience, draw: fixed("/error")},
		{perSecond: 5, patience: patience, draw: fixed("/reset")},
		{perSecond: 10, patience: 2 * patience, draw: fixed("/hang")},
	}
}

// withShop gives use the origin of a fresh service that has been warmed at half of its capacity.
func withShop(ctx context.Context, way string, use func(origin string) error) error {
	front, err := fleet.Start(ctx, listening, "node", "proxy/shop.js", strconv.Itoa(*connections))
	if err != nil {
		return err
	}
	defer front.Kill()
	if way == throughProxy {
		if front, err = fleet.Proxy(ctx, front.URL, "--cors", "*"); err != nil {
			return err
		}
		defer front.Kill()
	}
	play(ctx, front.URL, *firstSeed, warm, searches(0.5), others()[0])
	return use(front.URL)
}

// mix plays searches beside the other routes, and returns its row of the table.
func (b *bench) mix(ctx context.Context, way string, load float64, runs int) ([]string, error) {
	search, rest := searches(load), others()
	var goodputs []float64
	for run := range runs {
		b.Progress("Express at %gx: %s", load, way)
		if err := withShop(ctx, way, func(origin string) error {
			search.work = 0
			play(ctx, origin, *firstSeed+uint64(run), length, append(rest, search)...)
			goodputs = append(goodputs, 100*search.work/length.Seconds()/float64(*connections))
			return ctx.Err()
		}); err != nil {
			return nil, err
		}
	}
	harmed := rest[0].sent - len(rest[0].latencies) + rest[1].sent - len(rest[1].latencies) + rest[2].refused + rest[3].refused + rest[4].refused
	if least := slices.Min(goodputs); way == throughProxy && load > 1 {
		b.Target(fmt.Sprintf("Express at %gx: goodput, least of %d", load, runs), "at least 90%", fmt.Sprintf("%.0f%%", least), least >= 90)
		b.Target("Its other routes: refused or lost", "0", strconv.Itoa(harmed), harmed == 0)
	} else if way == throughProxy {
		b.Target(fmt.Sprintf("Express at %gx: refused or lost, on any route", load), "0", strconv.Itoa(harmed+search.refused), harmed+search.refused == 0)
	}
	return []string{
		fmt.Sprintf("%gx", load), way, fmt.Sprintf("%.0f%%", stage.Median(goodputs)), search.latency(), strconv.Itoa(harmed), rest[0].latency(), rest[1].latency(),
	}, nil
}

func (b *bench) express(ctx context.Context) error {
	var rows [][]string
	for _, spell := range []struct {
		way  string
		load float64
		runs int
	}{{throughProxy, 0.7, 1}, {unprotected, 0.7, 1}, {throughProxy, overload, floods}, {unprotected, overload, 1}} {
		row, err := b.mix(ctx, spell.way, spell.load, spell.runs)
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	b.Text("An unmodified Express service searches through a pool of %d connections, each held for %v on average (lognormal), which cannot cancel. "+
		"After %v at half of its %.0f a second, it gets the load below for %v, and callers hang up after %v. Goodput is the share of the pool's time, from the onset, that went on "+
		"searches answered in time. Beside them run a quick route, a slow one (0.2 to 1.5 s), and three that answer 500, reset the connection, or hang. "+
		"Times are median / p99 in ms, of the requests served.", *connections, *queryTime, warm, capacity(), length, patience)
	b.Table([]string{"Load", "Service", "Goodput", "Searches", "Other routes: refused or lost", "Quick route", "Slow route"}, rows)
	return withShop(ctx, throughProxy, func(origin string) error { return b.typing(ctx, origin) })
}

func (b *bench) typing(ctx context.Context, origin string) error {
	type word struct {
		Level, WaitMs float64
		Sent          int
	}
	var rows [][]string
	var waits []float64
	for _, load := range []float64{0.1, 0.8, overload} {
		b.Progress("typing at %gx", load)
		crowd, leave := context.WithCancel(ctx)
		go play(crowd, origin, *firstSeed, time.Minute, searches(load))
		time.Sleep(4 * time.Second)
		typed, err := stage.Once[word](b.stage, b.stage.URL, "type", fmt.Sprint(origin, "/search?ms=", queryTime.Milliseconds()))
		leave()
		if err != nil {
			return err
		}
		waits = append(waits, typed.WaitMs)
		rows = append(rows, []string{fmt.Sprintf("%gx", load), fmt.Sprintf("%.2f", typed.Level), strconv.Itoa(typed.Sent), fmt.Sprintf("%.0f", typed.WaitMs)})
	}
	b.Text("A governor in Chromium, on another origin, types six keys 180 ms apart into that search through the proxy, 4 s after each change of load.")
	b.Table([]string{"Load", "Level", "Keys sent", "The last key's wait, ms"}, rows)
	b.Target("The debounce, idle and at 3x", "under 50 ms, and over 300", fmt.Sprintf("%.0f ms, and %.0f", waits[0], waits[2]), waits[0] < 50 && waits[2] > 300)
	return nil
}
