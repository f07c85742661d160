package demo

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

// startPair runs two demos that share a NATS server and a data directory.
func startPair(t *testing.T) (first, second *demoproc.Demo) {
	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
		JetStream: true, StoreDir: t.TempDir(), JetStreamMaxStore: 1 << 40,
	})
	require.NoError(t, err)
	broker.Start()
	t.Cleanup(func() {
		broker.Shutdown()
		broker.WaitForShutdown()
	})
	require.True(t, broker.ReadyForConnections(patience))
	flags := []string{"--nats", broker.ClientURL(), "--data", t.TempDir()}
	return demoproc.ForTest(t, flags...), demoproc.ForTest(t, flags...)
}

func TestTwoProcessesShareNotesAndBookings(t *testing.T) {
	t.Parallel()
	first, second := startPair(t)
	a, b := open(t, first.URL), open(t, second.URL)
	a.pickTromso()
	b.pickTromso()
	a.keys("#note", "one")
	a.await(noteBox, `^saved \| one$`)
	b.keys("#note", "two")
	b.await("#note-why", "changed elsewhere, to “one”")
	b.click("#note-both")
	b.await(noteBox, `^saved \| two\none$`)

	// What the first process accepted, the second applies.
	setLab(t, first, `{"stopped":true}`)
	setLab(t, second, `{"stopped":true}`)
	a.book(2)
	a.await(bookingRow, stays("waiting", 2))
	a.awaitStored(0, "")
	require.NoError(t, first.Stop())
	a.await("#bookings-hint", "The server is down")
	setLab(t, second, `{}`)
	b.book(3)
	b.await(bookingRow, stays("saved", 3, 2))
}

func TestAPageBehindABalancerOutlivesOneProcess(t *testing.T) {
	t.Parallel()
	first, second := startPair(t)
	p := open(t, newRelay(t, first, second).URL)
	p.pickTromso()
	p.book(2)
	p.book(3)
	p.await(bookingRow, stays("saved", 3, 2))
	p.do(chromedp.Reload())
	p.await("#note:read-write, #bookings-hint", `^ \| 2 bookings saved`)

	twice := p.watchBookings()
	require.NoError(t, first.Stop()) // Every other request now gets a 502.
	p.book(4)
	p.keys("#note", "aurora")
	p.await(noteBox, `^saved \| aurora$`)
	p.await(bookingRow, stays("saved", 4, 3, 2))
	assert.Empty(t, twice())
	assert.Equal(t, 3, countSaved(t, second, "guest"))
}
