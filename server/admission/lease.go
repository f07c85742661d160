package admission

// shortestLease is well beyond the latency of anything that a person waits for.
const shortestLease = 5.0

// leases stops counting requests that have run far longer than most, such as long polls and stalled uploads. They
// would otherwise fill the slots of a server that is doing nothing. Time is cut into terms, and a slot lapses at the
// end of the term after its own, so there is no list of requests to keep.
type leases struct {
	term     uint32
	held     [2]int // by the parity of the term
	termEnds seconds
	lapsed   int // and not yet ended
}

func (l *leases) take() (term uint32) {
	l.held[l.term&1]++
	return l.term
}

// give returns a slot, and reports whether it still counted.
func (l *leases) give(term uint32) bool {
	if l.term-term > 1 {
		l.lapsed--
		return false
	}
	l.held[term&1]--
	return true
}

// renew begins a new term if it is time, and returns how many slots lapse.
func (l *leases) renew(now, length seconds) (lapsed int) {
	if now < l.termEnds {
		return 0
	}
	l.termEnds = now + max(shortestLease, length)
	l.term++
	lapsed, l.held[l.term&1] = l.held[l.term&1], 0
	l.lapsed += lapsed
	return lapsed
}

// quantile follows one quantile of a stream of latencies, by a small step towards each.
type quantile seconds

// add moves q. share is the part of the stream that should lie below it.
func (q *quantile) add(latency seconds, share float64) {
	const step = 0.2
	switch {
	case *q == 0:
		*q = quantile(max(shortestLatency, latency*(0.5+share)))
	case latency > seconds(*q):
		*q *= quantile(1 + step*share)
	default:
		*q = max(shortestLatency, *q*quantile(1-step*(1-share)))
	}
}
