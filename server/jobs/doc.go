// Package jobs is a durable queue for writes that must not be lost, repeated or reordered, on NATS JetStream.
//
//	Enqueue ──▶ Queued ──▶ Running ──▶ Done
//	            ▲ ▲ │       │   │
//	            │ └─│─retry─┘   │ Permanent, or MaxAttempts
//	            │   │ MaxAge    ▼
//	            │   └────────▶ Dead ──▶ Discard
//	            └───Redrive─────┘
//
// [Queue.Enqueue] returns once the job is stored, and answers a repeated idempotency key with the first job.
// [Queue.Work] runs each job at least once, and the jobs of one key one at a time, in the order accepted. A handler
// makes that exactly once by recording [Job.ID] in the transaction that applies the job.
//
// Any number of processes may open one queue on a shared broker. Package broker embeds one, or connects to a cluster.
//
// # Inside Work
//
// Keys are hashed to partitions, and each process holds a lease on its share of them in the roster. The feed reads the
// headers of waiting jobs into the scheduler, which keeps them in order by key. A worker claims the first job of a key,
// unless the breaker has paused work, and makes an attempt. The sweeper then removes the jobs that are done.
//
// # Why it survives a crash at any point
//
// docs/jobs.md has the streams and their format.
//
//  1. Accepting is one write, to an empty address, so an idempotency key never exists without its job.
//  2. An attempt is two compare-and-swaps on progress: its start and its outcome. Only then does the job leave waiting.
//     Whoever finds a finished job there removes it.
//  3. Each of 256 partitions is leased to one process, which stops at 80% of its lease; the others wait for all of it.
//  4. A partition's new owner reads waiting from the start.
package jobs
