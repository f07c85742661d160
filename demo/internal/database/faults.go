package database

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// ErrDown is the error of every query while the lab has stopped the database.
var ErrDown = errors.New("the database is stopped")

// Faults is what the lab does to the pools that share it. The zero value does nothing.
type Faults struct {
	// DelayMs is the mean time that each query holds its connection before it runs.
	DelayMs atomic.Int64
	// Stopped fails each query with ErrDown.
	Stopped atomic.Bool
	// Unprotected switches admission off: requests wait for a connection for as long as their callers stay.
	Unprotected atomic.Bool
}

func (f *Faults) strike(ctx context.Context) error {
	if f.Stopped.Load() {
		return ErrDown
	}
	mean := time.Duration(f.DelayMs.Load()) * time.Millisecond
	if mean == 0 {
		return nil
	}
	select {
	case <-time.After(mean/2 + rand.N(mean)): // Uneven, as real queries are, so answers can overtake each other.
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
