package main

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"

	"github.com/flyball/flyball/demo/internal/built"
	"github.com/flyball/flyball/demo/internal/cities"
	"github.com/flyball/flyball/demo/internal/database"
	"github.com/flyball/flyball/server/admission"
)

// app holds the demo's parts.
type app struct {
	dist    fs.FS
	faults  database.Faults
	cities  *cities.Index
	store   *database.Pool
	limiter *admission.Limiter

	closers []func() error
}

// open starts the parts. Call close even if it fails.
func open(ctx context.Context, o options, addr *net.TCPAddr) (a *app, err error) {
	a = &app{}
	if a.dist, err = built.Dist(); err != nil {
		return a, err
	}
	if err := os.MkdirAll(o.data, 0o700); err != nil {
		return a, err
	}
	if a.cities, err = cities.Open(a.dist, &a.faults); err != nil {
		return a, err
	}
	a.closers = append(a.closers, a.cities.Close)
	if a.store, err = database.OpenStore(ctx, o.data, &a.faults); err != nil {
		return a, err
	}
	a.closers = append(a.closers, a.store.Close)
	a.limiter, err = admission.New(admission.Config{ClientKey: admission.RemoteIP})
	return a, err
}

// drain refuses new requests and waits for the admitted ones.
func (a *app) drain(ctx context.Context) error {
	return a.limiter.Shutdown(ctx)
}

func (a *app) close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
