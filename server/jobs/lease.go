package jobs

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	rosterName = "roster"
	// renewals in one lease: several in a row may fail, and a new process gets its share within a few.
	renewals = 10
	// trusted is the share of a lease that its holder uses. The rest is for its handlers to stop in.
	trusted = 0.8
)

// tenant keeps one process in the roster. Each process measures leases on its own monotonic clock, the holder from
// before its write and the others from after their read, so the holder always gives up first and no clocks must agree.
type tenant struct {
	id    string
	lease time.Duration
	beat  uint64
	heard map[string]heartbeat
}

// heartbeat is a member's latest beat, and when this process first saw it.
type heartbeat struct {
	beat uint64
	at   time.Time
}

// renew changes a roster that was read just before now: it strikes out members whose leases have run out, and moves
// this one toward an even share. It gives up only partitions that release agrees to. The partitions that it returns
// are this process's once the roster is written.
func (t *tenant) renew(r *roster, now time.Time, release func(partition int) bool) []int {
	me := r.Members[t.id]
	if me == nil {
		me = &member{}
	}
	t.beat++
	me.Beat, me.LeaseMs = t.beat, t.lease.Milliseconds()

	members := map[string]*member{t.id: me}
	heard := map[string]heartbeat{}
	for id, other := range r.Members {
		last, known := t.heard[id]
		if !known || last.beat != other.Beat {
			last = heartbeat{other.Beat, now}
		}
		heard[id] = last
		if now.Sub(last.at) < time.Duration(other.LeaseMs)*time.Millisecond {
			members[id] = other
		}
	}
	r.Members, t.heard = members, heard

	share := (partitions + len(members) - 1) / len(members)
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

// keepLease holds this process's share of the partitions until ctx ends, and then hands them back.
func (w *worker) keepLease(ctx context.Context) {
	lease := w.config.Lease
	t := &tenant{id: w.id, lease: lease}
	expiry := time.AfterFunc(Forever, func() {
		if w.lanes.lapse() {
			w.config.Logger.Warn("jobs: the lease was lost; running jobs are cancelled and will run again")
		}
	})
	for ctx.Err() == nil {
		until := time.Now().Add(time.Duration(trusted * float64(lease)))
		var mine []int
		err := w.editRoster(ctx, lease/3, func(r *roster) { mine = t.renew(r, time.Now(), w.lanes.release) })
		if err == nil {
			w.lanes.hold(mine, until)
			expiry.Reset(time.Until(until))
		} else if ctx.Err() == nil {
			w.complain("renewing the lease failed", err)
		}
		sleep(ctx, lease/renewals)
	}
	expiry.Stop()
	w.lanes.hold(nil, time.Time{})
	// Failing this, the others wait for the lease to run out.
	_ = w.editRoster(context.WithoutCancel(ctx), time.Second, func(r *roster) { delete(r.Members, w.id) })
}

// editRoster applies edit to the newest roster, again if another process writes in between.
func (w *worker) editRoster(ctx context.Context, timeout time.Duration, edit func(*roster)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		stored, err := w.store.leases.get(ctx, rosterName)
		if err != nil {
			return err
		}
		var r roster
		var seq uint64
		if stored != nil {
			if err := decodeJSON(stored, &r); err != nil {
				return err
			}
			seq = stored.Sequence
		}
		edit(&r)
		msg, err := encodeJSON(r)
		if err != nil {
			return err
		}
		if _, err = w.store.leases.swap(ctx, rosterName, seq, msg); !errors.Is(err, errConflict) || !sleep(ctx, rand.N(conflictPause)) {
			return err
		}
	}
}
