package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flyball/flyball/demo/internal/bookings"
	"github.com/flyball/flyball/demo/internal/built"
	"github.com/flyball/flyball/demo/internal/cities"
	"github.com/flyball/flyball/demo/internal/database"
	"github.com/flyball/flyball/demo/internal/feed"
	"github.com/flyball/flyball/demo/internal/lab"
	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/server/jobs"
	"github.com/flyball/flyball/server/jobs/broker"
)

// crowdNames is how many of the biggest cities the lab's crowd chooses from.
const crowdNames = 2000

// app holds the demo's parts.
type app struct {
	options
	dist     fs.FS
	faults   database.Faults
	cities   *cities.Index
	store    *database.Pool
	queue    *jobs.Queue
	bookings *bookings.Service
	lab      *lab.Lab // nil if it is off
	traffic  *feed.Traffic
	feed     *feed.Feed
	// limiter admits the API's requests, and quota those of the lab's import.
	limiter, quota *admission.Limiter

	// failed gets the error that ended the workers.
	failed  chan error
	closers []func() error
}

// open starts the parts. The feed runs until ctx ends, and the rest until close, which is needed after an error too.
func open(ctx context.Context, o options, addr *net.TCPAddr) (*app, error) {
	a := &app{options: o, traffic: feed.NewTraffic(), failed: make(chan error, 1)}
	if err := a.openDatabases(ctx); err != nil {
		return a, err
	}
	if err := a.openBookings(ctx); err != nil {
		return a, err
	}
	if err := a.openLab(ctx, addr); err != nil {
		return a, err
	}
	if err := a.openAdmission(); err != nil {
		return a, err
	}
	a.feed = feed.New(feed.Sources{
		Traffic: a.traffic, Limiter: a.limiter, Cities: a.cities.Pool, Store: a.store, Faults: &a.faults,
		Jobs: a.queue.Stats, Lab: a.lab.State,
	})
	go a.feed.Run(ctx)
	return a, nil
}

func (a *app) openDatabases(ctx context.Context) (err error) {
	if a.dist, err = built.Dist(); err != nil {
		return err
	}
	if err := os.MkdirAll(a.data, 0o700); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	if a.cities, err = cities.Open(a.dist, &a.faults); err != nil {
		return err
	}
	a.onClose(a.cities.Close)
	if a.store, err = database.OpenStore(ctx, a.data, &a.faults); err != nil {
		return err
	}
	a.onClose(a.store.Close)
	return nil
}

func (a *app) openBookings(ctx context.Context) (err error) {
	var b *broker.Broker
	if a.nats != "" {
		b, err = broker.Connect(a.nats)
	} else {
		b, err = broker.Embed(filepath.Join(a.data, "jobs"))
	}
	if err != nil {
		return err
	}
	a.onClose(b.Close)
	if a.queue, err = jobs.Open(ctx, b.Conn, jobs.Config{Name: "bookings", MaxPayload: 16 << 10}); err != nil {
		return err
	}
	a.onClose(a.queue.Close)
	gate := func(ctx context.Context) (func(), error) {
		if ctx.Value(http.ServerContextKey) == nil { // A worker, which waits where a request would be refused.
			return a.store.Wait(ctx)
		}
		return a.store.Admit(ctx)
	}
	a.bookings, err = bookings.New(ctx, bookings.Config{DB: a.store.DB, Queue: a.queue, HasCity: a.cities.Has, Gate: gate})
	if err != nil {
		return err
	}

	working, stop := context.WithCancel(context.Background())
	go func() {
		defer close(a.failed)
		if err := a.bookings.Work(working); working.Err() == nil {
			a.failed <- fmt.Errorf("the workers stopped: %w", err)
		}
	}()
	a.onClose(func() error {
		stop()
		return <-a.failed
	})
	return nil
}

func (a *app) openLab(ctx context.Context, addr *net.TCPAddr) error {
	given := a.labFlag != nil
	if given && !*a.labFlag || !given && !addr.IP.IsLoopback() {
		return nil
	}
	names, err := a.cities.Biggest(ctx, crowdNames)
	a.lab = lab.New(lab.Config{Addr: addr, Faults: &a.faults, Names: names, AnyHost: given})
	return err
}

func (a *app) openAdmission() (err error) {
	client := admission.RemoteIP
	if a.lab != nil {
		client = func(r *http.Request) string { return admission.RemoteIP(r) + lab.Client(r) }
	}
	if a.limiter, err = admission.New(admission.Config{ClientKey: client, Classify: onlyAPI}); err != nil {
		return err
	}
	a.quota, err = admission.New(admission.Config{ClientKey: client, Quota: lab.ImportQuota})
	return err
}

// onlyAPI lets pages past admission, which then only tells them its level.
func onlyAPI(r *http.Request) admission.Priority {
	if strings.HasPrefix(r.URL.Path, "/api/") {
		return admission.Normal
	}
	return admission.Exempt
}

// drain refuses new requests and waits for the admitted ones.
func (a *app) drain(ctx context.Context) error {
	a.lab.Close()
	return errors.Join(a.quota.Close(), a.limiter.Shutdown(ctx))
}

func (a *app) onClose(closer func() error) { a.closers = append(a.closers, closer) }

func (a *app) close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
