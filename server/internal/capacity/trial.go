package capacity

import "math"

// A trial that has proved nothing after this long, or this many latencies if that is longer, is given up.
const longestTrial, trialLatencies = 30.0, 30

// trial is what a Pool knows of the time before it.
type trial struct {
	Evidence // of the route that was first suspected

	draining         bool    // the first probe has not ended
	hung             bool    // a whole probe has timed out
	depth            int     // of the first probe
	working          float64 // requests that were being worked on at once, at their usual latency
	joinedAt, endsAt seconds
}

// NewPool begins a trial.
func NewPool(now seconds, e *Evidence) (*Pool, Member) {
	p := &Pool{
		state: Trial, latency: e.usual, reviewedAt: now, longPolls: longPolls{admittedAt: now},
		trial: trial{Evidence: *e, draining: true, endsAt: now + max(longestTrial, trialLatencies*e.usual)},
	}
	p.meter.Add(e.usual + e.delay)
	p.baseline.add(e.usual, PoolMark{usual: math.Log(e.usual)}, assumedWeight)
	return p, p.Join(now, e)
}

// Draining reports whether the trial is still waiting for the queue to go, and may be widened.
func (p *Pool) Draining() bool { return p.trial.draining && !p.trial.hung }

// extend gives a backlog that is still being worked off a little more time.
func (t *trial) extend(now seconds) {
	t.endsAt = max(t.endsAt, min(now+longestTrial/3, t.joinedAt+2*longestTrial))
}

// backlogSlowness is that of the last requests before the trial, or infinite while it is not known.
func (t *trial) backlogSlowness() float64 {
	if t.backlog == nil {
		return never
	}
	return t.backlog.median() / t.usual
}

// underused reports whether a trial is getting far less done than was done before it. Its limit is then too low,
// whatever a small batch may say.
func (p *Pool) underused(s sample) bool {
	return p.state == Trial && p.members == 1 && leap*s.concurrency()/s.slowness() < p.trial.working
}
