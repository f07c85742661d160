package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/server/jobs"
)

const (
	waitingPayload = 1 << 10
	waitingKeys    = 1000
	profileRate    = 8 << 10
)

// liveHeap returns the live heap, and the part of it that the heap profile does not lay to the broker.
func liveHeap() (all, ours float64) {
	runtime.GC()
	runtime.GC() // The profile is a cycle behind.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	count, _ := runtime.MemProfile(nil, false)
	records := make([]runtime.MemProfileRecord, 2*count)
	count, _ = runtime.MemProfile(records, false)
	for _, record := range records[:count] {
		inBroker := slices.ContainsFunc(record.Stack(), func(pc uintptr) bool {
			return strings.Contains(runtime.FuncForPC(pc-1).Name(), "/nats-server/")
		})
		if bytes := float64(record.InUseBytes()); !inBroker && bytes > 0 {
			// An object is sampled with a chance that rises with its size.
			ours += bytes / -math.Expm1(-bytes/float64(record.InUseObjects())/profileRate)
		}
	}
	return float64(stats.HeapAlloc), ours
}

func memory(ctx context.Context, r *report.Report) error {
	steps := []int{10_000, 50_000, 100_000}
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = profileRate
	var rows [][]string
	var heaps, ourHeaps []float64
	err := withSite(ctx, func(s *site) error {
		working, stop := context.WithCancel(ctx)
		var worker errgroup.Group
		worker.Go(func() error {
			return s.queue.Work(working, func(context.Context, jobs.Job) (any, error) { return nil, jobs.Unavailable(errors.New("down")) })
		})
		defer func() { stop(); _ = worker.Wait() }()
		payload, sent := random(waitingPayload), 0
		for _, waiting := range steps {
			r.Progress("filling the queue to %d", waiting)
			if err := each(32, waiting-sent, func(n int) error { return s.enqueue(ctx, sent+n, waitingKeys, payload) }); err != nil {
				return err
			}
			for sent = waiting; s.queue.Stats().Depth < int64(waiting) && ctx.Err() == nil; {
				time.Sleep(50 * time.Millisecond)
			}
			all, ours := liveHeap()
			heaps, ourHeaps = append(heaps, all), append(ourHeaps, ours)
			rows = append(rows, []string{fmt.Sprint(waiting), megabytes(float64(s.queue.Stats().Bytes)), megabytes(ours), megabytes(all)})
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.Text("Live heap of one process with the queue, its workers and the embedded broker, while the workers' dependency is "+
		"down and jobs of %s pile up on %d keys. The heap profile tells the two apart. What grows is the broker's index of "+
		"subjects, which is also the index of idempotency keys; payloads stay on disk.", size(waitingPayload), waitingKeys)
	r.Table([]string{"Jobs waiting", "Stored", "Heap of queue and workers", "Heap with the broker"}, rows)
	flat := func(whose string, heaps []float64) {
		last := len(steps) - 1
		perJob := (heaps[last] - heaps[0]) / float64(steps[last]-steps[0])
		r.Target("Heap "+whose+", from 10,000 to 100,000 waiting", "flat: under 1 MB more",
			fmt.Sprintf("%s more (%.0f bytes a job)", megabytes(heaps[last]-heaps[0]), perJob), heaps[last]-heaps[0] < 1e6)
	}
	flat("of queue and workers", ourHeaps)
	flat("with the embedded broker", heaps)
	return nil
}

func megabytes(bytes float64) string { return fmt.Sprintf("%.1f MB", bytes/1e6) }
