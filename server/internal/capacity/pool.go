package capacity

import "math"

const (
	// A pool goes free once nobody has been waiting for this share of the recent past, which is at least shortestPast
	// or pastLatencies long. Near its capacity it is better off limited, with its queue in sight.
	freeShare, shortestPast, pastLatencies = 0.5, 4.0, 10
	// skewMemory is how many requests the gap between mean and typical latency rests on. It takes many to see the rare,
	// dear ones.
	skewMemory = 256
	// mostExcused is how many times over a batch replaces members that failed quickly, before it counts them after all.
	mostExcused = 4
)

// phase is what a Pool is doing with its limit.
type phase uint8

const (
	probing phase = iota // lowered, to see latency without a queue
	rising               // raised, to see whether more gets done
	steady               // just above capacity
)

// Pool is the limit of the routes that wait for one resource, from their trial until they go free.
type Pool struct {
	state   State
	phase   phase
	members int
	trial   trial

	limit         int
	target, carry float64 // the limit that it would like, and the fraction that earlier ones left out
	checked       float64 // the target when a probe or a rise last ended
	longPolls     longPolls

	// What is known of the resource.
	baseline    sample  // latency without a queue, but for the last probe
	before      sample  // recent latency, or that from which the present probe or rise began
	rate        float64 // requests a second, when full
	latency     seconds // mean, without a queue
	meter       Meter
	skew, skews float64 // mean less typical latency, and how many requests that rests on
	crowded     bool    // the last rise lost throughput
	proven      bool    // demand has lasted until a routine check

	// The measuring.
	window                     window
	probe, rise                batch
	batches                    uint32
	risingFrom                 phase
	toProbe, toRise            schedule
	delivered, deliveredSteady counter    // completions in the present phase, and in the steady one before a rise
	waits                      regression // as in a Correlation, over all its members
	epoch                      uint32     // counts the times that the Correlations had to start afresh

	idle       float64 // share of the recent past with nobody waiting
	reviewedAt seconds
}

// PoolMark is a request's place in a Pool.
type PoolMark struct {
	// Start is when it was admitted, moved on by the length of its pauses.
	Start       seconds
	concurrency float64
	usual       float64
	batch       uint32
}

// State is Trial or Limited, and Free once the pool is of no more use.
func (p *Pool) State() State { return p.state }

// Limit is how many requests may be in flight.
func (p *Pool) Limit() int { return max(p.limit+p.longPolls.count, p.longPolls.canaryLimit) }

// Rate is how many requests a second it finishes when it is full.
func (p *Pool) Rate() float64 { return p.rate }

// Latency is the mean without a queue.
func (p *Pool) Latency() seconds { return p.latency }

// Burstiness is as for a Meter.
func (p *Pool) Burstiness() float64 { return p.meter.Burstiness() }

// Settled reports whether the limit is known to be all that the pool can take.
func (p *Pool) Settled() bool { return p.phase == steady }

// Found is the capacity to remember: none, if it was only a burst or a mistake.
func (p *Pool) Found() Capacity {
	if !p.proven {
		return Capacity{}
	}
	return Capacity{p.target, p.rate, p.Latency(), p.reviewedAt}
}

// Begin notes an admission, with the requests in flight, itself included.
func (p *Pool) Begin(now seconds, member *Member, inFlight int) PoolMark {
	const nearlyFull = 0.9
	p.longPolls.admittedAt = now
	m, b := PoolMark{Start: now, concurrency: float64(max(1, inFlight-p.longPolls.count)), usual: member.usual}, &p.probe
	if p.phase == rising {
		b = &p.rise
	}
	switch {
	case p.longPolls.canaryLimit > 0 && inFlight > p.limit+p.longPolls.count:
		m.batch, p.longPolls.canaryLimit = canary, 0
	case b.vacancies > 0 && (p.phase == probing || p.phase == rising && m.concurrency >= nearlyFull*float64(p.limit)):
		b.vacancies--
		m.batch = b.id
		b.run(m, 1)
	}
	return m
}

// Pause notes that a request is waiting for something other than the server.
func (p *Pool) Pause(m PoolMark) {
	if b := p.batchOf(m); b != nil {
		b.run(m, -1)
	}
}

// Resume undoes Pause. The mark's Start has been moved on.
func (p *Pool) Resume(m PoolMark) {
	if b := p.batchOf(m); b != nil {
		b.run(m, 1)
	}
}

// Withdraw gives a request's place in its batch to another, as when its route has left the pool.
func (p *Pool) Withdraw(m PoolMark) {
	if b := p.batchOf(m); b != nil {
		b.run(m, -1)
		b.vacancies++
	}
}

// End notes the end of a request that is not paused, with the number still in flight. One admitted before the trial
// has the zero PoolMark.
func (p *Pool) End(now seconds, member *Member, m PoolMark, o Outcome, inFlight int) Change {
	if s := &p.longPolls; s.count > 0 && now-o.Latency < s.since {
		s.count--
		return Change{}
	}
	slowness := 1.0
	if !o.Served || m.batch != 0 {
		slowness = o.Latency / math.Exp(member.usual) / p.known(now).slowness()
	}
	// Quick errors would teach a baseline that no real answer can meet.
	counts := o.Served || slowness > 1
	if counts {
		p.meter.Add(o.Latency)
		p.delivered.add(now)
	}
	if m.concurrency == 0 && o.Served && inFlight > p.limit {
		p.trial.extend(now)
	}
	switch b := p.batchOf(m); {
	case m.batch == canary && o.Served && slowness < leap:
		p.writeOff(now, inFlight)
	case b == nil:
	case !counts && b.excused < mostExcused*b.size:
		b.excused++
		p.Withdraw(m)
	default:
		b.run(m, -1)
		b.extend()
		if b.ended.add(o.Latency, m, 1); !o.Served {
			b.unserved++
		} else if b == &p.probe && p.members > 1 && !p.trial.draining {
			member.count = min(member.count+1, meterMemory)
			member.usual += math.Log(max(slowness, 1e-3)) / member.count
		}
	}
	if counts && p.phase == steady && m.concurrency > 0 {
		p.addToWindow(now, m, o.Latency)
	}
	return p.conclude(now)
}

// Review does what the passing of time calls for. Call it every few milliseconds while requests wait.
func (p *Pool) Review(now seconds, inFlight int, wanted bool) Change {
	p.latency = p.known(now).typical() + p.skew
	keep := math.Exp((p.reviewedAt - now) / max(shortestPast, pastLatencies*p.Latency()))
	if p.idle, p.reviewedAt = keep*p.idle, now; !wanted {
		p.idle += 1 - keep
	}
	p.offerCanary(now, inFlight, wanted)
	switch {
	case !wanted && p.idle > freeShare:
		return p.become(Free, NobodyWaits)
	case p.state == Trial && now > p.trial.endsAt:
		return p.become(Free, Unproven)
	}
	return p.conclude(now)
}

func (p *Pool) conclude(now seconds) Change {
	switch {
	case p.phase == probing && p.noQuicker(now):
		if p.trial.draining {
			return p.become(Free, NoQuicker)
		}
		p.slowerService()
	case p.phase == probing && p.probe.done():
		p.endProbe(now)
	case p.phase == rising && p.rise.done():
		p.endRise(now)
	}
	switch {
	case p.state != Trial || p.phase != steady:
		return Change{}
	case p.members == 1 && quicker*p.wanted(now) > p.trial.backlogSlowness():
		return p.become(Free, NoQuicker)
	}
	return p.become(Limited, Confirmed)
}

func (p *Pool) become(state State, reason Reason) Change {
	p.state = state
	return Change{state, reason}
}

func (p *Pool) batchOf(m PoolMark) *batch {
	switch m.batch {
	case 0:
	case p.probe.id:
		return &p.probe
	case p.rise.id:
		return &p.rise
	}
	return nil
}
