// Package crash kills processes of the job queue. It sends 2,000 bookings with repeats through the real demo program
// while it kills that five times, and again with two demos on three NATS nodes, one of which it kills too. It also kills
// a worker as it drains a backlog, and changes Replicas under a running one.
package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const (
	accounts   = 20
	perAccount = 100
	saoPaulo   = 3448439
	// patience only ends a test that has failed.
	patience = 5 * time.Minute
)

func TestBookingsSurviveFiveKills(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	bookThrough(t, s, s.kills(5)...)
}

func TestBookingsSurviveFiveKillsAndTheLossOfANode(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	s := startSite(t, 2, "--nats", cluster.urls)
	// The node goes first, so that both processes are at work through the election and when they are killed.
	bookThrough(t, s, append([]func(){func() { cluster.killLeader(t) }}, s.kills(5)...)...)
}

// bookThrough spreads the blows evenly over the bookings.
func bookThrough(t *testing.T, s *site, blows ...func()) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	began := time.Now()
	note := func(event string) { t.Logf("%5.1f s: %s", time.Since(began).Seconds(), event) }
	// Each account waits for one 202 before it sends its next booking, so nights count up in the order accepted.
	senders, sending := errgroup.WithContext(ctx)
	strike := make(chan struct{})
	var accepted atomic.Int64
	var locations [accounts][perAccount]string
	for account := range accounts {
		senders.Go(func() error {
			random := rand.New(rand.NewPCG(1, uint64(account)))
			for n := range perAccount {
				var err error
				if locations[account][n], err = s.book(sending, account, n); err != nil {
					return err
				}
				if accepted.Add(1)%int64(accounts*perAccount/(len(blows)+1)+1) == 0 {
					select {
					case strike <- struct{}{}:
					case <-sending.Done():
					}
				}
				if earlier := random.IntN(n + 1); random.IntN(4) == 0 {
					if again, err := s.book(sending, account, earlier); err != nil || again != locations[account][earlier] {
						return fmt.Errorf("a repeat of %s was answered with %q: %w", locations[account][earlier], again, err)
					}
				}
			}
			return nil
		})
	}
	for _, blow := range blows {
		select {
		case <-strike:
		case <-sending.Done():
			require.NoError(t, senders.Wait())
		}
		blow()
		note("a kill")
	}
	require.NoError(t, senders.Wait())
	note("all accepted")
	assert.Positive(t, s.cut.Load(), "no kill interrupted a request")

	for account := range accounts {
		senders.Go(func() error { return s.awaitDone(ctx, locations[account][:]) })
	}
	require.NoError(t, senders.Wait())
	note("all done")
	for account := range accounts {
		var list struct{ Bookings []struct{ Nights int } }
		require.NoError(t, s.get(ctx, fmt.Sprint("/api/bookings?account=a", account), &list))
		require.Len(t, list.Bookings, perAccount)
		for n, booking := range list.Bookings {
			require.Equal(t, n+1, booking.Nights, "account %d", account)
		}
	}
}
