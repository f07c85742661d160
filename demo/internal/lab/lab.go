// Package lab puts the demo under load and breaks its database on request. It aims only at its own server.
//
// The crowd runs here, and makes real requests over the server's socket, because a browser has only six connections to
// a host.
package lab

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flyball/flyball/demo/internal/database"
)

// lapse is how long settings last, so that a closed tab does not leave the server broken.
const lapse = 5 * time.Minute

// Config is what a Lab needs from its program.
type Config struct {
	// Addr is where this server listens, and the only address that the lab ever dials.
	Addr   *net.TCPAddr
	Faults *database.Faults
	// Names are what the crowd types.
	Names []string
	// AnyHost takes controls addressed to any host name, and not only to a loopback one.
	AnyHost bool
}

// Lab applies settings. A nil Lab is one that is off.
type Lab struct {
	config Config
	self   *self
	booked atomic.Int64
	// seed decides what the typists type, so that one crowd presses the same keys as the next.
	seed uint64

	// state is read without mu, so that the feed never waits for a change to take effect.
	state atomic.Pointer[state]

	mu     sync.Mutex
	expiry *time.Timer
	closed bool

	dismissCrowd, stopBooking func()
}

type state struct {
	settings settings
	revision int64
	tally    *tally
}

// New returns a calm lab.
func New(config Config) *Lab {
	l := &Lab{config: config, self: newSelf(config.Addr), seed: rand.Uint64(), dismissCrowd: func() {}, stopBooking: func() {}}
	l.state.Store(&state{settings: calm})
	l.expiry = time.AfterFunc(lapse, func() { l.set(calm) })
	l.set(calm)
	return l
}

// Close returns the server to normal for good.
func (l *Lab) Close() {
	if l == nil {
		return
	}
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.set(calm)
	l.self.client.CloseIdleConnections()
}

// State returns what the lab's page shows, for encoding as JSON.
func (l *Lab) State() any {
	if l == nil {
		return nil
	}
	s := l.state.Load()
	all, byClient := s.tally.read()
	return map[string]any{"settings": s.settings, "revision": s.revision, "crowd": all, "clients": byClient, "booked": l.booked.Load()}
}

// Client returns the name that a simulated client gave itself, if any, so that each gets a fair share of its own.
func Client(r *http.Request) string {
	name := r.Header.Get(clientHeader)
	return name[:min(len(name), 32)]
}

func (l *Lab) set(s settings) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.expiry.Reset(lapse); l.closed {
		l.expiry.Stop()
		s = calm
	}
	l.config.Faults.DelayMs.Store(int64(s.DelayMs))
	l.config.Faults.Stopped.Store(s.Stopped)
	l.config.Faults.Unprotected.Store(!s.Admission)
	old := l.state.Load()
	newCrowd := s.Typists != old.settings.Typists || s.Client != old.settings.Client
	if newCrowd { // The old one leaves first, so that none of its searches is in the new tally.
		l.dismissCrowd()
	}
	// The revision rises across restarts too.
	l.state.Store(&state{s, max(old.revision+1, time.Now().UnixMilli()), newTally()})
	if newCrowd {
		l.dismissCrowd = start(s.Typists, func(ctx context.Context, i int) { l.newTypist(s.Client, i).run(ctx) })
	}
	if s.Bookings != old.settings.Bookings {
		l.stopBooking()
		l.stopBooking = start(s.Bookings, l.book)
	}
}

// start runs n copies of work. The function returned ends them and waits.
func start(n int, work func(ctx context.Context, i int)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { work(ctx, i) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
