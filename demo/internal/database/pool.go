// Package database has the demo's SQLite connection pools, each behind a bulkhead.
package database

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	_ "modernc.org/sqlite" // The driver.

	"github.com/flyball/flyball/server/admission"
)

// Connections is the size of each pool. The demo has two: one for cities, and one for notes and bookings.
const Connections = 4

// Pool is a bounded set of connections to one database.
type Pool struct {
	// DB is behind the bulkhead and the lab's faults only for those who take a turn first.
	DB       *sql.DB
	Bulkhead *admission.Bulkhead
	faults   *Faults
	turns    *semaphore.Weighted

	mu      sync.Mutex
	held    int
	busy    time.Duration
	changed time.Time
}

// Open returns a pool for a SQLite data source name.
func Open(source string, faults *Faults) (*Pool, error) {
	bulkhead, err := admission.NewBulkhead(admission.BulkheadConfig{Limit: Connections})
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(Connections)
	db.SetMaxIdleConns(Connections)
	return &Pool{DB: db, Bulkhead: bulkhead, faults: faults, turns: semaphore.NewWeighted(Connections)}, nil
}

// Serve runs use for a request, as Admit allows.
func (p *Pool) Serve(ctx context.Context, use func(*sql.DB) error) error {
	release, err := p.Admit(ctx)
	if err != nil {
		return err
	}
	defer release()
	return use(p.DB)
}

// Admit is Wait for a request: when the pool is overloaded, its error is an *admission.Refusal.
func (p *Pool) Admit(ctx context.Context) (release func(), err error) {
	if p.faults.Unprotected.Load() {
		return p.Wait(ctx)
	}
	permit, err := p.Bulkhead.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	leave, err := p.Wait(ctx)
	if err != nil {
		permit.Discard()
		return nil, err
	}
	return func() {
		leave()
		permit.Release()
	}, nil
}

// Wait takes a turn at DB, however long that takes. It is for callers that bound themselves, as workers do.
func (p *Pool) Wait(ctx context.Context) (release func(), err error) {
	if err := p.turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	p.hold(1)
	release = func() {
		p.hold(-1)
		p.turns.Release(1)
	}
	if err := p.faults.strike(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// Use returns how many turns are held, and the total time for which turns have been.
func (p *Pool) Use() (held int, busy time.Duration) { return p.hold(0) }

func (p *Pool) hold(change int) (held int, busy time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.busy += time.Duration(p.held) * now.Sub(p.changed)
	p.held, p.changed = p.held+change, now
	return p.held, p.busy
}

// Close closes the connections.
func (p *Pool) Close() error { return p.DB.Close() }
