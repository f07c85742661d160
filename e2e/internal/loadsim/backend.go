package loadsim

import (
	"slices"
	"sync"
	"time"
)

// backend is a pool of workers behind an unbounded queue, first come first served. It cannot cancel work. Each
// request's end is therefore known on arrival.
type backend struct {
	crowding float64

	mu      sync.Mutex
	freeAt  []time.Duration // for each worker, ascending
	present int
}

func (b *backend) resize(workers int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if extra := workers - len(b.freeAt); extra > 0 {
		b.freeAt = append(make([]time.Duration, extra), b.freeAt...)
	}
	b.freeAt = b.freeAt[len(b.freeAt)-workers:]
}

// enter takes a request and returns when it will end.
func (b *backend) enter(now, cost time.Duration) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.present++
	crowd := max(0, float64(b.present)/float64(len(b.freeAt))-1)
	end := max(now, b.freeAt[0]) + time.Duration(float64(cost)*(1+b.crowding*crowd))
	place, _ := slices.BinarySearch(b.freeAt[1:], end)
	copy(b.freeAt, b.freeAt[1:place+1])
	b.freeAt[place] = end
	return end
}

func (b *backend) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.present--
}
