package main

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/loadsim"
)

const (
	connections = 8
	load        = 3
	// queryTime is the mean time that a query holds its connection, beside its work on the table.
	queryTime              = 0.02
	warm, length, deadline = time.Second, 5 * time.Second, time.Second

	schema = `CREATE TABLE orders AS SELECT id, id % 1000 AS customer, id % 97 AS total FROM generate_series(1, 100000) id;
		CREATE INDEX ON orders (customer); ANALYZE orders`
	query = `SELECT sum(total) FROM orders, pg_sleep($2) WHERE customer = $1`
)

func shop(db *sql.DB) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/cached", serveCached)
	mux.HandleFunc("/customers/{id}/total", func(w http.ResponseWriter, r *http.Request) {
		var total int64
		if err := db.QueryRowContext(r.Context(), query, r.PathValue("id"), r.URL.Query().Get("takes")).Scan(&total); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, total)
	})
	return mux
}

func drawTotal(random *rand.Rand) string {
	return fmt.Sprintf("/customers/%d/total?takes=%f", random.IntN(1000), queryTime*loadsim.Lognormal(0.5)(random))
}

// capacityOf is the queries a second that twice as many callers as connections get.
func capacityOf(ctx context.Context, db *sql.DB) (float64, error) {
	s, err := newSite(shop(db), false)
	if err != nil {
		return 0, err
	}
	defer s.close()
	var served tally
	began := time.Now()
	together(2*connections, func(i int) {
		for random := rand.New(rand.NewPCG(0, uint64(i))); time.Since(began) < 2*length && ctx.Err() == nil; {
			s.call(ctx, drawTotal(random), nil, discard, &served)
		}
	})
	return float64(len(served.latencies)) / time.Since(began).Seconds(), nil
}

// flood returns the goodput, in percent.
func flood(ctx context.Context, db *sql.DB, capacity float64, protected bool, seed uint64, cached, queries *tally) (float64, error) {
	s, err := newSite(shop(db), protected)
	if err != nil {
		return 0, err
	}
	defer s.close()
	var group sync.WaitGroup
	var inTime atomic.Int64
	group.Go(func() { s.cached(ctx, seed, warm+length, cached) })
	random := rand.New(rand.NewPCG(seed, 1))
	spell := func(load float64, length time.Duration, into *tally) {
		end := time.Now().Add(length)
		inTime.Store(0)
		offer(ctx, random, load*capacity, length, func() func() {
			path := drawTotal(random)
			return func() {
				ctx, cancel := context.WithTimeout(ctx, deadline)
				defer cancel()
				if s.call(ctx, path, nil, discard, into) && time.Now().Before(end) {
					inTime.Add(1)
				}
			}
		})
	}
	spell(0.5, warm, new(tally))
	spell(load, length, queries)
	group.Wait()
	return 100 * float64(inTime.Load()) / length.Seconds() / capacity, ctx.Err()
}

func overloadedPool(ctx context.Context, r *report.Report) error {
	source, stop, err := startPostgres(ctx)
	if err != nil {
		return err
	}
	defer stop()
	db, err := openPool(ctx, source)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return err
	}
	capacity, err := capacityOf(ctx, db)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, name := range []string{"Flyball", "Unprotected"} {
		goodputs, cached, queries := make([]float64, *seeds), new(tally), new(tally)
		for seed := range goodputs {
			if goodputs[seed], err = flood(ctx, db, capacity, name == "Flyball", *firstSeed+uint64(seed), cached, queries); err != nil {
				return err
			}
			r.Progress("PostgreSQL, %s: %.0f%%", name, goodputs[seed])
		}
		slices.Sort(goodputs)
		middle := goodputs[len(goodputs)/2]
		rows = append(rows, []string{name, fmt.Sprintf("%.0f%% / %.0f%%", middle, goodputs[0]),
			medianMs(queries.latencies) + " / " + ms(queries.p99()), strconv.Itoa(cached.refused), ms(cached.p99())})
		if name == "Flyball" {
			r.Target("PostgreSQL at 3x: median goodput", "at least 90%", fmt.Sprintf("%.0f%%", middle), middle >= 90)
			r.Target("The cached route beside it: refused", "0", strconv.Itoa(cached.refused), cached.refused == 0)
		}
	}
	r.Text("One route queries PostgreSQL through a `database/sql` pool of %d connections. A query sums indexed rows and holds its connection for "+
		"%g ms more (lognormal), so the pool finishes %.0f a second. After %v at half of that it gets %dx for %v, beside the cached route. "+
		"Callers hang up after %v, which cancels their query. Both figures count from the onset. That pool "+
		"serves its waiters in no order and drops those who leave, so it stays busy unprotected, and what admission saves is the wait.",
		connections, 1000*queryTime, capacity, warm, load, length, deadline)
	r.Table([]string{"Server", "Goodput, median / least", "Served queries: median / p99, ms", "Cached route: refused", "Its p99, ms"}, rows)
	return nil
}
