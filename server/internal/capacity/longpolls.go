package capacity

import "math"

// canary is the batch of a request that is let past a limit which nothing else has passed for a long time.
const canary = math.MaxUint32

// longPolls is the requests that were in flight when a canary came back quickly. They are in no queue: long polls,
// perhaps. They do not count towards the limit.
type longPolls struct {
	count       int
	since       seconds
	admittedAt  seconds // of the last request
	canaryLimit int     // set while one is due
}

func (p *Pool) offerCanary(now seconds, inFlight int, wanted bool) {
	s := &p.longPolls
	if s.canaryLimit = 0; wanted && inFlight >= p.limit+s.count && now-s.admittedAt > p.meter.StallTime() {
		s.canaryLimit = inFlight + 1
	}
}

// writeOff is told of a quick canary. The batches' unfinished members give their places to new ones.
func (p *Pool) writeOff(now seconds, inFlight int) {
	if inFlight < p.limit+p.longPolls.count {
		return
	}
	p.longPolls.count, p.longPolls.since = inFlight, now
	for _, b := range []*batch{&p.probe, &p.rise} {
		p.batches++
		b.id, b.vacancies, b.running, b.sum = p.batches, b.size-int(b.ended.count), 0, PoolMark{}
	}
}
