package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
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

// keepLease holds this process's share of the partitions while it is working, then only those with a running job, and
// hands the last back when ctx ends.
func (w *worker) keepLease(ctx, working context.Context) {
	lease := w.config.Lease
	holder := &leaseHolder{id: w.id, lease: lease}
	expiry := time.AfterFunc(Forever, func() {
		if w.scheduler.expire() {
			w.config.Logger.Warn("jobs: the lease was lost; running jobs are cancelled and will run again")
		}
	})
	for ctx.Err() == nil {
		until := time.Now().Add(time.Duration(trusted * float64(lease)))
		holder.leaving = working.Err() != nil
		var mine []int
		err := w.editRoster(ctx, lease/3, func(r *roster) { mine = holder.renew(r, time.Now(), w.scheduler.release) })
		if err == nil {
			w.scheduler.hold(mine, until)
			expiry.Reset(time.Until(until))
		} else if ctx.Err() == nil {
			w.warn("renewing the lease failed", err)
		}
		if gap := min(lease/renewals, maxRenewalGap); holder.leaving {
			sleep(ctx, gap)
		} else {
			sleep(working, gap)
		}
	}
	expiry.Stop()
	w.scheduler.hold(nil, time.Time{})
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
