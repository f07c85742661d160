package capacity

// Shadow estimates what a limit would refuse, on a suspected route that is not held back. There is no trial, so it
// takes the route's rate of completions for its capacity.
type Shadow struct {
	rate            float64
	calm            int // in flight, at which the queue has gone
	began, patience seconds

	excess       float64 // arrivals that a limit would have queued
	at, queuedAt seconds // the last arrival, and the last that would have found no queue
	shedding     bool

	ends, unserved int
	countedFrom    seconds
}

// NewShadow begins the estimate. A limit would refuse nothing until a backlog had outlasted its patience.
func NewShadow(now seconds, e *Evidence, patience seconds) *Shadow {
	return &Shadow{rate: e.rate, calm: e.crowd / 2, began: now, patience: patience, at: now, queuedAt: now, countedFrom: now}
}

// Arrive notes an arrival, and returns how many requests would have been refused by now that were not counted before.
func (s *Shadow) Arrive(now seconds) (refused uint64) {
	s.excess, s.at = max(0, s.excess-(now-s.at)*s.rate), now
	if s.excess == 0 {
		s.queuedAt, s.shedding = now, false
	}
	s.excess++
	s.shedding = s.shedding || now-s.queuedAt > s.patience || s.excess > s.patience*s.rate
	if s.shedding && s.excess > leastCrowd {
		refused = uint64(s.excess - leastCrowd)
		s.excess -= float64(refused)
	}
	return refused
}

// End notes a request's end, with the number still in flight.
func (s *Shadow) End(now seconds, o Outcome, inFlight int) Change {
	if s.ends++; !o.Served {
		s.unserved++
	}
	if s.ends >= meterMemory && now > s.countedFrom {
		// Callers who give up leave at the rate at which they came, whatever the capacity.
		if 4*s.unserved < s.ends {
			s.rate += (float64(s.ends)/(now-s.countedFrom) - s.rate) / recentWindows
		}
		s.ends, s.unserved, s.countedFrom = 0, 0, now
	}
	if inFlight < s.calm || now-s.at > s.patience || now > s.began+s.patience && !s.shedding && s.excess <= 1 {
		return Change{Free, NobodyWaits}
	}
	return Change{}
}
