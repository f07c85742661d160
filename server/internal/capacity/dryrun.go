package capacity

// DryRun estimates what a limit would refuse, on a suspected route that is not held back. There is no trial, so it
// takes the route's rate of completions for its capacity.
type DryRun struct {
	rate            float64
	calm            int // in flight, at which the queue has gone
	began, patience seconds

	excess       float64 // arrivals that a limit would have queued
	at, queuedAt seconds // the last arrival, and the last that would have found no queue
	shedding     bool

	ends, unserved int
	countedFrom    seconds
}

// NewDryRun begins the estimate. A limit would refuse nothing until a backlog had outlasted its patience.
func NewDryRun(now seconds, e *Evidence, patience seconds) *DryRun {
	return &DryRun{rate: e.rate, calm: e.inFlight / 2, began: now, patience: patience, at: now, queuedAt: now, countedFrom: now}
}

// Arrive notes an arrival, and returns how many requests would have been refused by now that were not counted before.
func (d *DryRun) Arrive(now seconds) (refused uint64) {
	d.excess, d.at = max(0, d.excess-(now-d.at)*d.rate), now
	if d.excess == 0 {
		d.queuedAt, d.shedding = now, false
	}
	d.excess++
	d.shedding = d.shedding || now-d.queuedAt > d.patience || d.excess > d.patience*d.rate
	if d.shedding && d.excess > leastInFlight {
		refused = uint64(d.excess - leastInFlight)
		d.excess -= float64(refused)
	}
	return refused
}

// End notes a request's end, with the number still in flight.
func (d *DryRun) End(now seconds, o Outcome, inFlight int) Change {
	if d.ends++; !o.Served {
		d.unserved++
	}
	if d.ends >= meterMemory && now > d.countedFrom {
		// Callers who give up leave at the rate at which they came, whatever the capacity.
		if 4*d.unserved < d.ends {
			d.rate += (float64(d.ends)/(now-d.countedFrom) - d.rate) / recentWindows
		}
		d.ends, d.unserved, d.countedFrom = 0, 0, now
	}
	if inFlight < d.calm || now-d.at > d.patience || now > d.began+d.patience && !d.shedding && d.excess <= 1 {
		return Change{Free, NobodyWaits}
	}
	return Change{}
}
