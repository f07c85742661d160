package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// startTimeout allows for checking a large store after a crash.
	startTimeout = 5 * time.Minute
	// maxMessage is the largest that NATS recommends. Each queue has a smaller bound of its own.
	maxMessage = 8 << 20
	// maxStore leaves the bounds to the queues. The server's default depends on the free disk space at each start,
	// and a store that no longer fits under it is not opened.
	maxStore = 1 << 50

	// A disk that has failed a write is tried this often, with this many bytes: two of a queue's largest default jobs.
	diskCheckInterval = time.Second
	diskCheckBytes    = 1 << 20
)

// embedded is a server in this process. After one failed write NATS stores nothing more in that stream until it is
// restarted, so embedded restarts it once the disk takes writes again. Until then it still answers reads.
type embedded struct {
	dir     string
	conn    *nats.Conn
	current atomic.Pointer[instance]

	cancel   context.CancelFunc
	watching sync.WaitGroup
}

// instance is one run of the server.
type instance struct {
	*server.Server
	disk    context.Context
	retired atomic.Bool
}

func startEmbedded(dir string) (*embedded, error) {
	first, err := startInstance(dir)
	if err != nil {
		return nil, err
	}
	e := &embedded{dir: dir}
	e.current.Store(first)
	if e.conn, err = nats.Connect("", append(persistent(), nats.InProcessServer(e))...); err != nil {
		first.stop()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.cancel = cancel
	e.watching.Go(func() { e.watch(ctx) })
	return e, nil
}

func startInstance(dir string) (*instance, error) {
	s, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, MaxPayload: maxMessage,
		JetStream: true, StoreDir: dir, SyncAlways: true, JetStreamMaxStore: maxStore, JetStreamMaxMemory: maxMessage,
	})
	if err != nil {
		return nil, err
	}
	i, log := &instance{Server: s}, &logger{}
	i.disk, log.writeFailed = context.WithCancelCause(context.Background())
	i.SetLogger(log, false, false)
	i.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		err = errors.New(*fatal)
	} else if !i.ReadyForConnections(startTimeout) {
		err = errors.New("the server did not start")
	}
	if err != nil {
		i.stop()
		return nil, err
	}
	return i, nil
}

func (i *instance) stop() {
	i.Shutdown()
	i.WaitForShutdown()
}

// InProcessConn lets a connection outlast a restart.
func (e *embedded) InProcessConn() (net.Conn, error) {
	if i := e.current.Load(); !i.retired.Load() {
		return i.InProcessConn()
	}
	return nil, server.ErrServerNotRunning
}

// Disk ends, with the cause, when a write fails, and a restart replaces it. It spares package jobs the wait for
// answers that will not come.
func (e *embedded) Disk() context.Context { return e.current.Load().disk }

func (e *embedded) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(diskCheckInterval):
		}
		if e.Disk().Err() == nil || checkDisk(e.dir) != nil {
			continue
		}
		if err := e.restart(); err != nil {
			slog.Error("broker: restarting after a failed write", "error", err)
		} else {
			slog.Info("broker: the disk takes writes again")
		}
	}
}

func (e *embedded) restart() error {
	old := e.current.Load()
	old.retired.Store(true)
	// This fails the requests under way, which would otherwise time out.
	_ = e.conn.ForceReconnect()
	old.stop()
	next, err := startInstance(e.dir)
	if err != nil {
		return err
	}
	// The server starts without a stream that it could not read back, as when the disk has filled again.
	if health := next.Healthz(nil); health.Error != "" {
		next.stop()
		return errors.New(health.Error)
	}
	e.current.Store(next)
	return nil
}

func (e *embedded) stop() {
	e.cancel()
	e.watching.Wait()
	e.current.Load().stop()
}

// checkDisk writes random bytes, which no file system can compress away.
func checkDisk(dir string) error {
	file, err := os.Create(filepath.Join(dir, "disk-check"))
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, diskCheckBytes)
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}
