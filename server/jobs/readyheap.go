package jobs

import (
	"container/heap"
	"slices"
)

// readyHeap is a heap of the keys that wait for a worker, lowest rank first.
type readyHeap struct {
	keys  []*keyQueue
	fresh int // how many have a fresh first job
}

func (r *readyHeap) Len() int           { return len(r.keys) }
func (r *readyHeap) Less(i, j int) bool { return r.keys[i].rank < r.keys[j].rank }
func (r *readyHeap) Swap(i, j int)      { r.keys[i], r.keys[j] = r.keys[j], r.keys[i] }

func (r *readyHeap) Push(x any) {
	r.keys = append(r.keys, x.(*keyQueue))
	r.count(x.(*keyQueue), 1)
}

func (r *readyHeap) Pop() any {
	last := len(r.keys) - 1
	key := r.keys[last]
	r.keys = slices.Delete(r.keys, last, last+1)
	r.count(key, -1)
	return key
}

func (r *readyHeap) count(key *keyQueue, change int) {
	if key.history.fresh() {
		r.fresh += change
	}
}

// drop removes the keys of a partition.
func (r *readyHeap) drop(p *partition) {
	r.keys = slices.DeleteFunc(r.keys, func(key *keyQueue) bool {
		if key.partition == p {
			r.count(key, -1)
		}
		return key.partition == p
	})
	heap.Init(r)
}

// newestFresh returns the index of the last in line of the fresh keys, or -1.
func (r *readyHeap) newestFresh() int {
	newest := -1
	for i, key := range r.keys {
		if key.history.fresh() && (newest < 0 || r.Less(newest, i)) {
			newest = i
		}
	}
	return newest
}
