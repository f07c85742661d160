// Package database has the demo's SQLite connection pools, each behind a bulkhead.
package database

import (
	"context"
	"database/sql"
	"sync"
	"time"

	_ "modernc.org/sqlite" // The driver.

	"github.com/flyball/flyball/server/admission"
)

// Connections is the size of each pool.
const Connections = 4

// Pool is a bounded set of connections to one database.
type Pool struct {
	// DB is for set-up. It is behind neither the bulkhead nor the lab's faults.
	DB       *sql.DB
	Bulkhead *admission.Bulkhead
	faults   *Faults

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
	return &Pool{DB: db, Bulkhead: bulkhead, faults: faults}, nil
}

// Serve runs use for a request. When the pool is overloaded its error is an *admission.Refusal.
func (p *Pool) Serve(ctx context.Context, use func(*sql.Conn) error) error {
	if p.faults.Unprotected.Load() {
		return p.Work(ctx, use)
	}
	permit, err := p.Bulkhead.Acquire(ctx)
	if err != nil {
		return err
	}
	defer permit.Release()
	if err = p.Work(ctx, use); err != nil {
		permit.Discard()
	}
	return err
}

// Work runs use once a connection is free, however long that takes. It is for callers that bound themselves.
func (p *Pool) Work(ctx context.Context, use func(*sql.Conn) error) error {
	conn, err := p.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	p.hold(1)
	defer p.hold(-1)
	if err := p.faults.strike(ctx); err != nil {
		return err
	}
	return use(conn)
}

// Busy is the total time for which connections have been in use.
func (p *Pool) Busy() time.Duration { return p.hold(0) }

func (p *Pool) hold(change int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.busy += time.Duration(p.held) * now.Sub(p.changed)
	p.held, p.changed = p.held+change, now
	return p.busy
}

// Close closes the connections.
func (p *Pool) Close() error { return p.DB.Close() }
