package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/report"
)

const (
	// Each row's other traffic joins after calm, and the cached route goes on for busy more.
	calm, busy = time.Second, 9 * time.Second
	// download is more than the kernel's buffers take, so that the handler has to wait for its client.
	download, chunk = 24 << 20, 256 << 10
	chunkGap        = 40 * time.Millisecond
)

// neighbour is healthy traffic beside the cached route.
type neighbour struct {
	name string
	play func(ctx context.Context, s *site, random *rand.Rand, into *tally)
}

var neighbours = []neighbour{
	{"20 a second of 2 to 10 s", func(ctx context.Context, s *site, random *rand.Rand, into *tally) {
		offer(ctx, random, 20, busy, func() func() {
			path := "/sleep?ms=" + strconv.Itoa(2000+random.IntN(8000))
			return func() { s.call(ctx, path, nil, discard, into) }
		})
	}},
	{"A burst of 200 of 500 ms", func(ctx context.Context, s *site, _ *rand.Rand, into *tally) {
		together(200, func(int) { s.call(ctx, "/sleep?ms=500", nil, discard, into) })
	}},
	{"12 slow downloads and 20 slow uploads", func(ctx context.Context, s *site, _ *rand.Rand, into *tally) {
		together(32, func(i int) {
			for ctx.Err() == nil {
				if i < 12 {
					s.call(ctx, "/download", nil, sip, into)
				} else {
					s.call(ctx, "/upload", io.LimitReader(drip{}, 100), discard, into)
				}
			}
		})
	}},
}

func together(count int, call func(int)) {
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { call(i) })
	}
	group.Wait()
}

func sip(body io.Reader) {
	for err := error(nil); err == nil; time.Sleep(chunkGap) {
		_, err = io.CopyN(io.Discard, body, chunk)
	}
}

// drip is a body that comes a byte at a time.
type drip struct{}

func (drip) Read([]byte) (int, error) {
	time.Sleep(chunkGap)
	return 1, nil
}

func healthyService() http.Handler {
	mux, file := http.NewServeMux(), make([]byte, download)
	mux.HandleFunc("/cached", serveCached)
	mux.HandleFunc("/download", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(file) })
	mux.HandleFunc("/upload", func(_ http.ResponseWriter, r *http.Request) { discard(r.Body) })
	mux.HandleFunc("/sleep", func(_ http.ResponseWriter, r *http.Request) {
		takes, _ := strconv.Atoi(r.URL.Query().Get("ms"))
		select {
		case <-time.After(time.Duration(takes) * time.Millisecond):
		case <-r.Context().Done():
		}
	})
	return mux
}

type outcome struct{ cached, other tally }

func (n neighbour) run(ctx context.Context, service http.Handler, protected bool, seed uint64, into *outcome) error {
	s, err := newSite(service, protected)
	if err != nil {
		return err
	}
	defer s.close()
	joining, stop := context.WithTimeout(ctx, calm+busy)
	defer stop()
	var group sync.WaitGroup
	group.Go(func() {
		time.Sleep(calm)
		n.play(joining, s, rand.New(rand.NewPCG(seed, 1)), &into.other)
	})
	s.cached(ctx, seed, calm+busy, &into.cached)
	group.Wait()
	return ctx.Err()
}

func healthy(ctx context.Context, r *report.Report) error {
	service := healthyService()
	outcomes := make([][][2]outcome, len(neighbours)) // by neighbour, seed and protection
	for i := range outcomes {
		outcomes[i] = make([][2]outcome, *seeds)
	}
	for seed := range *seeds {
		r.Progress("healthy, seed %d", seed+1)
		var group errgroup.Group
		for i, n := range neighbours {
			for protection := range 2 {
				group.Go(func() error {
					return n.run(ctx, service, protection == 1, *firstSeed+uint64(seed), &outcomes[i][seed][protection])
				})
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	var rows [][]string
	unharmed := 0
	for i, n := range neighbours {
		var refused int
		var p99s [2][]time.Duration
		for seed := range outcomes[i] {
			bare, ours := &outcomes[i][seed][0], &outcomes[i][seed][1]
			p99s[0], p99s[1] = append(p99s[0], bare.cached.p99()), append(p99s[1], ours.cached.p99())
			refused += ours.cached.refused + ours.other.refused
			if ours.cached.refused+ours.other.refused == 0 && ours.cached.p99() <= bare.cached.p99()*5/4+5*time.Millisecond {
				unharmed++
			}
		}
		rows = append(rows, []string{n.name, strconv.Itoa(refused), medianMs(p99s[1]), medianMs(p99s[0])})
	}
	r.Text("A cached route gets 300 requests a second for %v, and other healthy traffic joins after %v. The protected and the unprotected "+
		"server run at the same time, on the same arrivals, with %d seeds.", calm+busy, calm, *seeds)
	r.Table([]string{"Beside the cached route", "Refused, in all", "Its median p99, ms", "Unprotected"}, rows)
	runs := len(neighbours) * *seeds
	r.Target("Healthy: nothing refused, and p99 within 1.25x + 5 ms", "99% of runs", fmt.Sprintf("%d of %d", unharmed, runs), 100*unharmed >= 99*runs)
	return nil
}

func medianMs(all []time.Duration) string {
	slices.Sort(all)
	return ms(all[len(all)/2])
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f", 1000*d.Seconds()) }
