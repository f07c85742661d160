package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	rosterName = "roster"
	// renewals in one lease, at least: several in a row may fail.
	renewals = 10
	// maxRenewalGap is how soon a process sees partitions that another has given up, however long the lease.
	maxRenewalGap = time.Second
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
func (t *tenant) renew(r *roster, now time.Time, release func(partition int) bool) []int {
	me := r.Members[t.id]
	if me == nil {
		me = &member{}
	}
	t.beat++
	me.Beat, me.LeaseMs, me.Leaving = t.beat, t.lease.Milliseconds(), t.leaving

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

// keepLease holds this process's share of the partitions while it is working, then only those with a running job, and
// hands the last back when ctx ends.
func (w *worker) keepLease(ctx, working context.Context) {
	lease := w.config.Lease
	t := &tenant{id: w.id, lease: lease}
	expiry := time.AfterFunc(Forever, func() {
		if w.lanes.lapse() {
			w.config.Logger.Warn("jobs: the lease was lost; running jobs are cancelled and will run again")
		}
	})
	for ctx.Err() == nil {
		until := time.Now().Add(time.Duration(trusted * float64(lease)))
		t.leaving = working.Err() != nil
		var mine []int
		err := w.editRoster(ctx, lease/3, func(r *roster) { mine = t.renew(r, time.Now(), w.lanes.release) })
		if err == nil {
			w.lanes.hold(mine, until)
			expiry.Reset(time.Until(until))
		} else if ctx.Err() == nil {
			w.complain("renewing the lease failed", err)
		}
		if gap := min(lease/renewals, maxRenewalGap); t.leaving {
			sleep(ctx, gap)
		} else {
			sleep(working, gap)
		}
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
			seq, err = stored.Sequence, decodeJSON(stored, &r)
		} else if w.lastRoster != nil {
			// The broker has lost the roster, but the others still trust their leases.
			err = json.Unmarshal(w.lastRoster, &r)
		}
		if err != nil {
			return err
		}
		edit(&r)
		msg, err := encodeJSON(r)
		if err != nil {
			return err
		}
		if _, err = w.store.leases.swap(ctx, rosterName, seq, msg); err == nil {
			w.lastRoster = msg.Data
		}
		if !errors.Is(err, errConflict) || !sleep(ctx, rand.N(conflictPause)) {
			return err
		}
	}
}
