package pressure

import "time"

const (
	// longRound is more than the scheduler's time slice. If the smallest round takes so long, something else may be running.
	longRound = 12 * time.Millisecond
	// clearLag is that of a Yield that met next to nothing.
	clearLag = 2 * time.Millisecond
	// mostIntake is the most that it takes to read a request. A Yield whose lag is no more than that explains met
	// only requests.
	mostIntake = 100 * time.Microsecond
	// roundTime is how long a round should last. Shorter ones spend more on yielding, and longer ones add latency.
	roundTime = 3 * time.Millisecond
	// largestRound is more than can be served in that time.
	largestRound = 10_000

	// A trial fails when this many of its lags were not under this share of the shortest so far.
	mostStalls, shrinking = 3, 0.9
	// After a failure there is no trial for a while, which doubles with each one that soon follows another.
	firstRest, longestRest = 2 * time.Second, time.Minute
)

// Rounds holds back requests that queue for a CPU. Handlers that never block are each done before the next begins, so no
// limit on concurrency can see that queue. Rounds moves it to where it can be seen, ordered and bounded: it admits a
// few milliseconds' worth, and no more until a Yield has brought in all that arrived meanwhile. No CPU idles for that.
// Refusing a share of arrivals outright would be simpler, but would also refuse bursts that the server can finish.
//
// It begins with a trial, in which nothing is admitted. If the lag does not go, requests were not its cause.
// It has no clock; times are since any fixed moment.
type Rounds struct {
	// Least is the smallest round: one request for each CPU.
	Least int

	active, trial bool
	size          float64
	shortest      time.Duration // of the trial's lags
	stalls        int
	rest, restEnd time.Duration
}

// Active reports whether requests are admitted only in rounds.
func (r *Rounds) Active() bool { return r.active }

// Size is how many requests a round admits.
func (r *Rounds) Size() int { return int(r.size) }

// Begin is told of a long lag, and reports whether rounds begin.
func (r *Rounds) Begin(now time.Duration) bool {
	if r.active || now < r.restEnd {
		return false
	}
	r.active, r.size = true, float64(r.Least)
	r.try()
	return true
}

// Next takes the lag of the Yield that ended a round, and the requests that it brought in. It returns how many to admit
// in the next round.
func (r *Rounds) Next(now, lag time.Duration, arrived int) (admit int) {
	flooded := lag*time.Duration(r.Least) < time.Duration(arrived)*mostIntake
	switch {
	case r.trial && (lag < clearLag || flooded):
		r.trial = false
	case r.trial:
		if r.shortest > 0 && float64(lag) > shrinking*float64(r.shortest) {
			r.stalls++
		} else {
			r.shortest = lag
		}
		if r.stalls == mostStalls {
			r.giveUp(now)
		}
		return 0
	case r.Size() == r.Least && lag > longRound && !flooded:
		r.try()
		return 0
	default:
		const gentlest = 1.5
		change := min(max(float64(roundTime)/float64(lag+1), 1/gentlest), gentlest)
		r.size = min(max(r.size*change, float64(r.Least)), largestRound)
	}
	return r.Size()
}

// Stop ends the rounds, when nobody waits any more.
func (r *Rounds) Stop() { r.active = false }

func (r *Rounds) try() { r.trial, r.shortest, r.stalls = true, 0, 0 }

func (r *Rounds) giveUp(now time.Duration) {
	if r.rest = min(2*r.rest, longestRest); r.rest == 0 || now-r.restEnd > longestRest {
		r.rest = firstRest
	}
	r.active, r.restEnd = false, now+r.rest
}
