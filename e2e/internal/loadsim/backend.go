package loadsim

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// backend is a Pool at work.
type backend struct {
	*Pool
	turns *semaphore.Weighted

	mu      sync.Mutex
	freeAt  []float64 // for each worker; ascending, unless sharded
	present int
	busy    int
	waiting []chan struct{}
}

func newBackend(pool *Pool) *backend {
	return &backend{Pool: pool, turns: semaphore.NewWeighted(int64(pool.Workers)), freeAt: make([]float64, pool.Workers)}
}

// work returns when the request has ended.
func (b *backend) work(ctx context.Context, now float64, q request) {
	crowd := b.count(1)
	defer b.count(-1)
	cost := q.cost * (1 + b.Crowding*(crowd-1))
	switch b.Kind {
	case Cancelling:
		if b.turns.Acquire(ctx, 1) == nil {
			sleep(cost)
			b.turns.Release(1)
		}
	case AnyOrder:
		<-b.draw()
		sleep(cost)
		b.pass(q.shard)
	case TimeShared:
		const slices = 6
		for range slices {
			sleep(cost / slices * b.count(0))
		}
	default:
		sleep(b.schedule(now, cost, q.shard) - now)
	}
}

// count changes the number of requests present, and returns how many there are to a worker, or 1 if fewer.
func (b *backend) count(change int) float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.present += change
	return max(1, float64(b.present)/float64(len(b.freeAt)))
}

// draw returns a channel that is closed when a worker is free for the caller.
func (b *backend) draw() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	turn := make(chan struct{})
	if b.busy < b.Workers {
		b.busy++
		close(turn)
	} else {
		b.waiting = append(b.waiting, turn)
	}
	return turn
}

// pass gives a worker to the waiter that a random number picks.
func (b *backend) pass(random int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	last := len(b.waiting) - 1
	if last < 0 {
		b.busy--
		return
	}
	picked := random % len(b.waiting)
	close(b.waiting[picked])
	b.waiting[picked], b.waiting = b.waiting[last], b.waiting[:last]
}

// schedule returns when a request will end. Where nothing is dropped, that is known on arrival.
func (b *backend) schedule(now, cost float64, shard int) float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Kind == Sharded {
		at := &b.freeAt[shard%len(b.freeAt)]
		*at = max(now, *at) + cost
		return *at
	}
	if b.Resized > 0 && now >= b.ResizeAt && len(b.freeAt) != b.Resized {
		b.freeAt = append(make([]float64, max(0, b.Resized-len(b.freeAt))), b.freeAt...)
		b.freeAt = b.freeAt[len(b.freeAt)-b.Resized:]
	}
	end := max(now, b.freeAt[0]) + cost
	place, _ := slices.BinarySearch(b.freeAt[1:], end)
	copy(b.freeAt, b.freeAt[1:place+1])
	b.freeAt[place] = end
	return end
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func sleep(seconds float64) { time.Sleep(duration(seconds)) }
