// Package broker gives package jobs its connection: to a NATS server inside this process, or to a cluster.
package broker

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
)

// ErrLocked means that another process has the directory.
var ErrLocked = errors.New("another process is using it; processes can share a queue only through a NATS server")

// Broker is a connection, and the server behind it if that is embedded.
type Broker struct {
	// Conn is for jobs.Open.
	Conn *nats.Conn

	server *embedded
	lock   io.Closer
}

// Embed starts a server in this process, with its files under dir. It opens no port, and syncs each write to disk
// before it answers. A second process gets ErrLocked. The server's warnings go to slog.Default().
//
// If the disk fills, writes fail at once with the cause, and statuses and repeats are still answered. Finishing a job
// takes a write too. Each second the broker tries to write 1 MiB; when it can, it restarts in place and work goes on.
func Embed(dir string) (*Broker, error) {
	b := &Broker{}
	if err := b.start(dir); err != nil {
		_ = b.Close()
		return nil, fmt.Errorf("broker: %s: %w", dir, err)
	}
	return b, nil
}

func (b *Broker) start(dir string) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// The server itself would let two processes write over each other's files.
	if b.lock, err = lockFile(filepath.Join(dir, "lock")); err != nil {
		return err
	}
	if b.server, err = startEmbedded(dir); err != nil {
		return err
	}
	b.Conn = b.server.conn
	return nil
}

// Connect connects to a server, or to a cluster by a comma-separated list of URLs, and reconnects for as long as it
// takes. For jobs to survive a power cut, the servers need "sync_interval: always" in their jetstream block. A
// client can neither set nor see that, and without it NATS syncs every two minutes. Restart a server after its disk has
// been full. The queue is tested on NATS 2.15.
func Connect(urls string, options ...nats.Option) (*Broker, error) {
	conn, err := nats.Connect(urls, append(persistent(), options...)...)
	if err != nil {
		return nil, fmt.Errorf("broker: %w", err)
	}
	return &Broker{Conn: conn}, nil
}

func persistent() []nats.Option {
	return []nats.Option{
		nats.Name("flyball"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		// Without a buffer, a write fails at once while there is no server, and is not sent after its caller has left.
		nats.ReconnectBufSize(-1),
		// A server that falls silent is left after 15 s, where the default takes 6 minutes.
		nats.PingInterval(5 * time.Second),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { slog.Warn("broker: connection", "error", err) }),
	}
}

// Close closes the connection and stops an embedded server. Close the queues first.
func (b *Broker) Close() error {
	if b.Conn != nil {
		b.Conn.Close()
	}
	if b.server != nil {
		b.server.stop()
	}
	if lock := b.lock; lock != nil {
		b.lock = nil
		return lock.Close()
	}
	return nil
}
