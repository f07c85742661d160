package jobs

import (
	"container/heap"
	"slices"
)

// readyLanes is a heap of the lanes that wait for a worker, lowest rank first.
type readyLanes struct {
	lanes []*lane
	fresh int // how many have a fresh first job
}

func (r *readyLanes) Len() int           { return len(r.lanes) }
func (r *readyLanes) Less(i, j int) bool { return r.lanes[i].rank < r.lanes[j].rank }
func (r *readyLanes) Swap(i, j int)      { r.lanes[i], r.lanes[j] = r.lanes[j], r.lanes[i] }

func (r *readyLanes) Push(x any) {
	r.lanes = append(r.lanes, x.(*lane))
	r.count(x.(*lane), 1)
}

func (r *readyLanes) Pop() any {
	last := len(r.lanes) - 1
	lane := r.lanes[last]
	r.lanes = slices.Delete(r.lanes, last, last+1)
	r.count(lane, -1)
	return lane
}

func (r *readyLanes) count(lane *lane, change int) {
	if lane.history.fresh() {
		r.fresh += change
	}
}

// drop removes the lanes of a partition.
func (r *readyLanes) drop(p *partition) {
	r.lanes = slices.DeleteFunc(r.lanes, func(lane *lane) bool {
		if lane.partition == p {
			r.count(lane, -1)
		}
		return lane.partition == p
	})
	heap.Init(r)
}

// newestFresh returns the index of the last in line of the fresh lanes, or -1.
func (r *readyLanes) newestFresh() int {
	newest := -1
	for i, lane := range r.lanes {
		if lane.history.fresh() && (newest < 0 || r.Less(newest, i)) {
			newest = i
		}
	}
	return newest
}
