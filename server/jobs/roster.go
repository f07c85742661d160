package jobs

import (
	"slices"
	"time"
)

// leaseHolder keeps one process in the roster. Each process measures leases on its own monotonic clock, the holder from
// before its write and the others from after their read, so the holder always gives up first and no clocks must agree.
type leaseHolder struct {
	id    string
	lease time.Duration
	beat  uint64
	heard map[string]heartbeat
	// leaving gives up every partition as soon as it is idle.
	leaving bool
}

// heartbeat is a member's latest beat, and when this process first saw it.
type heartbeat struct {
	beat uint64
	at   time.Time
}

// renew changes a roster that was read just before now: it strikes out members whose leases have run out, and moves
// this one toward an even share. It gives up only partitions that release agrees to. The partitions that it returns
// are this process's once the roster is written.
func (h *leaseHolder) renew(r *roster, now time.Time, release func(partition int) bool) []int {
	me := r.Members[h.id]
	if me == nil {
		me = &member{}
	}
	h.beat++
	me.Beat, me.LeaseMs, me.Leaving = h.beat, h.lease.Milliseconds(), h.leaving

	members := map[string]*member{h.id: me}
	heard := map[string]heartbeat{}
	for id, other := range r.Members {
		last, known := h.heard[id]
		if !known || last.beat != other.Beat {
			last = heartbeat{other.Beat, now}
		}
		heard[id] = last
		if now.Sub(last.at) < time.Duration(other.LeaseMs)*time.Millisecond {
			members[id] = other
		}
	}
	r.Members, h.heard = members, heard

	share := r.shareOf(me)
	for i := len(me.Partitions) - 1; i >= 0 && len(me.Partitions) > share; i-- {
		if release(me.Partitions[i]) {
			me.Partitions = slices.Delete(me.Partitions, i, i+1)
		}
	}
	owned := map[int]bool{}
	for _, m := range members {
		for _, n := range m.Partitions {
			owned[n] = true
		}
	}
	for n := 0; n < partitions && len(me.Partitions) < share; n++ {
		if !owned[n] {
			me.Partitions = append(me.Partitions, n)
		}
	}
	return me.Partitions
}

// shareOf is the most partitions that one of the members should have.
func (r *roster) shareOf(me *member) int {
	if me.Leaving {
		return 0
	}
	staying := 0
	for _, m := range r.Members {
		if !m.Leaving {
			staying++
		}
	}
	return (partitions + staying - 1) / staying
}
