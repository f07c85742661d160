package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"
)

// Config adjusts a Queue. The zero Config is right for most services. Processes that share a queue should agree on it.
//
// The broker keeps MaxJobs and MaxBytes exactly. MaxDead, MaxKeys and a bound that was lowered are checked against a
// reading up to half a second old. Running processes restore a stream's limits if someone edits them down.
//
// Payloads stay on disk. The broker keeps about 100 bytes of memory for each waiting job and each idempotency key, and
// about 150 more while it is recently used. A worker keeps 8 bytes for each job behind a busy or failing key, and a
// few hundred for each key that waits for a retry.
type Config struct {
	// Name tells the queues on one broker apart: up to 64 letters, digits and hyphens. Default: "jobs".
	Name string
	// Replicas is how many nodes store each job. Default: as the queue has now; for a new one 3 on a cluster, else 1.
	// Opening the queue raises it, even while workers run, and only Queue.Shrink lowers it.
	Replicas int

	// MaxJobs is the most unfinished jobs. A done job counts until it is removed, about 0.1 s later, or sooner if
	// done jobs fill 1% of this or of MaxBytes. Default: 1,000,000.
	MaxJobs int64
	// MaxBytes is the most bytes of unfinished jobs, counting about 250 for each beside its payload. Dead letters
	// have the same allowance of their own. Default: 1 GiB.
	MaxBytes int64
	// MaxPayload is the largest payload. Default: 512 KiB.
	MaxPayload int64
	// MaxAge is how long a job may wait. Past it, a worker that comes to it makes it a dead letter. Default: 3 days.
	MaxAge time.Duration
	// MaxDead is the number of dead letters at which new jobs are refused. Jobs already accepted can still join
	// them. Default: 100,000.
	MaxDead int64
	// MaxKeys is the number of remembered idempotency keys at which new jobs are refused. Default: 10,000,000.
	MaxKeys int64
	// KeyTTL is how long a key and its status last after the job's last attempt. It must exceed MaxAge. Default:
	// 8 days, a day more than a browser's outbox keeps trying. The queue has the longest that it was ever opened with,
	// until Queue.Shrink.
	KeyTTL time.Duration

	// Workers is the most jobs that this process runs at once. Default: 8.
	Workers int
	// Prefetch is how many keys are lined up for the next free worker. No payload is read ahead. Default: 256.
	Prefetch int
	// Timeout ends the context of one attempt. Default: 15 minutes.
	Timeout time.Duration
	// MaxAttempts is how often a job may fail before it is a dead letter. Default: 12, about 10 minutes of retries.
	MaxAttempts int
	// Backoff is the longest wait before the first retry. It doubles with each attempt up to 5 minutes, and jitter
	// takes off up to half. No wait is longer, even if the wall clock steps back. Default: 500 ms.
	Backoff time.Duration
	// Probe is how often one job is tried while the dependency is down, after a few quicker tries. After a pause
	// longer than this, concurrency returns over five times as long. Default: 1 s.
	Probe time.Duration
	// Lease is how long the keys of a process that has died wait for another process. A job keeps its lease for as
	// long as its process reaches the broker. If it is lost, the job's context ends and no attempt is spent. The jobs
	// of an embedded broker go on at the restart, without waiting. Default: 10 s.
	Lease time.Duration
	// Grace is how long running jobs may go on after Work's context ends. Default: 5 s.
	Grace time.Duration

	// Memory and CPU replace the readings that slow the workers, as in admission.Config.
	Memory func() float64
	CPU    func() time.Duration

	// Logger gets dead letters, panics, lost leases and the breaker's changes. Default: slog.Default().
	Logger *slog.Logger
}

// headerRoom is the most that a job's header takes of the broker's message size.
const headerRoom = 4 << 10

var validName = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

// complete fills in the defaults and reports each bad field.
func (c *Config) complete(brokerMax int64) error {
	c.Name = cmp.Or(c.Name, "jobs")
	c.Logger = cmp.Or(c.Logger, slog.Default()).With("queue", c.Name)
	errs := []error{
		orDefault("Replicas", &c.Replicas, 0),
		orDefault("MaxJobs", &c.MaxJobs, 1_000_000),
		orDefault("MaxBytes", &c.MaxBytes, 1<<30),
		orDefault("MaxPayload", &c.MaxPayload, min(512<<10, cmp.Or(c.MaxBytes, 1<<30)/2)),
		orDefault("MaxAge", &c.MaxAge, 3*24*time.Hour),
		orDefault("MaxDead", &c.MaxDead, 100_000),
		orDefault("MaxKeys", &c.MaxKeys, 10_000_000),
		orDefault("KeyTTL", &c.KeyTTL, 8*24*time.Hour),
		orDefault("Workers", &c.Workers, 8),
		orDefault("Prefetch", &c.Prefetch, 256),
		orDefault("Timeout", &c.Timeout, 15*time.Minute),
		orDefault("MaxAttempts", &c.MaxAttempts, 12),
		orDefault("Backoff", &c.Backoff, 500*time.Millisecond),
		orDefault("Probe", &c.Probe, time.Second),
		orDefault("Lease", &c.Lease, 10*time.Second),
		orDefault("Grace", &c.Grace, 5*time.Second),
	}
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf("jobs: Config."+format, args...))
		}
	}
	require(validName.MatchString(c.Name), "Name must be 1 to 64 letters, digits or hyphens, got %q", c.Name)
	require(c.Replicas <= 5, "Replicas must be at most 5, got %d", c.Replicas)
	require(c.KeyTTL > c.MaxAge, "KeyTTL must exceed MaxAge (%v), got %v", c.MaxAge, c.KeyTTL)
	require(c.Lease >= 100*time.Millisecond, "Lease must be at least 100ms, got %v", c.Lease)
	require(c.MaxPayload+headerRoom <= c.MaxBytes,
		"MaxBytes must be at least MaxPayload + %d (%d), got %d", headerRoom, c.MaxPayload+headerRoom, c.MaxBytes)
	// A connection that is not up yet reports no limit.
	require(brokerMax == 0 || c.MaxPayload+headerRoom <= brokerMax,
		"MaxPayload must be at most %d under this broker's max_payload, got %d", brokerMax-headerRoom, c.MaxPayload)
	return errors.Join(errs...)
}

func orDefault[T ~int | ~int64](name string, field *T, fallback T) error {
	if *field < 0 {
		return fmt.Errorf("jobs: Config.%s must be positive, or zero for the default, got %v", name, *field)
	}
	*field = cmp.Or(*field, fallback)
	return nil
}
