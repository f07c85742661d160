package capacity_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/server/internal/capacity"
)

// These stories have even arrivals and no chance in them. e2e/internal/loadsim has the ones with chance.

// story sends a request every 10 ms for five seconds, and then as perSecond says.
type story struct {
	perSecond func(at float64) float64
	// answer says when the nth request, admitted at a time, ends.
	answer func(n int, at float64) (end float64, served bool)
}

type running struct {
	start, end   float64
	served       bool
	detectorMark capacity.DetectorMark
	mark         capacity.PoolMark
}

// told is what came of a story.
type told struct {
	reasons []capacity.Reason
	times   []float64
	limit   int
}

func (s story) play(length float64) (t told) {
	const step = 0.001
	var (
		detector     capacity.Detector
		pool         *capacity.Pool
		member       capacity.Member
		inFlight     []running
		waiting, due float64
		admitted     int
	)
	follow := func(now float64, change capacity.Change) {
		if change.Reason != "" {
			t.reasons, t.times = append(t.reasons, change.Reason), append(t.times, now)
		}
		if change.To == capacity.Free {
			detector.Remember(pool.Found())
			pool = nil
		}
	}
	for now := 0.0; now < length; now += step {
		inFlight = slices.DeleteFunc(inFlight, func(r running) bool {
			if outcome := (capacity.Outcome{Latency: now - r.start, Served: r.served}); r.end <= now {
				if detector.End(now, r.detectorMark, outcome); pool != nil {
					follow(now, pool.End(now, &member, r.mark, outcome, detector.InFlight()))
				}
			}
			return r.end <= now
		})
		if due = 100; now >= 5 {
			due = s.perSecond(now)
		}
		waiting = min(waiting+due*step, 200) // The rest are refused.
		if pool != nil {
			t.limit = pool.Limit()
			follow(now, pool.Review(now, detector.InFlight(), waiting >= 1 && detector.InFlight() >= pool.Limit()-1))
		}
		for ; waiting >= 1 && (pool == nil || detector.InFlight() < pool.Limit()); waiting-- {
			r := running{start: now, detectorMark: detector.Begin(now, pool != nil)}
			r.end, r.served = s.answer(admitted, now)
			if admitted++; pool != nil {
				r.mark = pool.Begin(now, &member, detector.InFlight())
			} else if evidence := detector.Suspect(now); evidence != nil {
				pool, member = capacity.NewPool(now, evidence)
				detector.Forget()
				follow(now, capacity.Change{To: capacity.Trial, Reason: evidence.Reason})
			}
			inFlight = append(inFlight, r)
		}
	}
	return t
}

func steady(perSecond float64) func(float64) float64 {
	return func(float64) float64 { return perSecond }
}

// workers serve in order, 50 ms each.
func workers(count int) func(int, float64) (float64, bool) {
	freeAt := make([]float64, count)
	return func(n int, at float64) (float64, bool) {
		freeAt[n%count] = max(at, freeAt[n%count]) + 0.05
		return freeAt[n%count], true
	}
}

// sleeps takes 50 ms for five seconds, and then as latency says.
func sleeps(latency func(n int, at float64) float64) func(int, float64) (float64, bool) {
	return func(n int, at float64) (float64, bool) {
		if at < 5 {
			return at + 0.05, true
		}
		return at + latency(n, at), true
	}
}

func TestAnOverloadIsTriedLimitedFreedAndRemembered(t *testing.T) {
	twice := func(at float64) float64 {
		if at > 15 && at < 25 {
			return 100
		}
		return 1000
	}
	told := story{twice, workers(10)}.play(30)
	assert.Equal(t, []capacity.Reason{capacity.QueueGrows, capacity.Confirmed, capacity.NobodyWaits, capacity.PastCapacity, capacity.Confirmed}, told.reasons)
	assert.Less(t, told.times[3]-25, (told.times[0]-5)/2, "the second is met sooner")
	assert.InDelta(t, 12, told.limit, 2)
}

func TestWhatIsNoGrowingQueueIsNotSuspected(t *testing.T) {
	burst := func(at float64) float64 {
		if at < 5.002 {
			return 100_000
		}
		return 100
	}
	for name, s := range map[string]story{
		"one step: a dependency slows": {steady(100), sleeps(func(int, float64) float64 { return 2 })},
		"more traffic, with room":      {func(at float64) float64 { return 200 * at }, sleeps(func(int, float64) float64 { return 0.05 })},
		"a burst":                      {burst, workers(10)},
		"nothing ends":                 {steady(100), sleeps(func(_ int, at float64) float64 { return math.Pow(10, at-5) + 100 })},
		"two steps, to other work than before": {steady(100), func(_ int, at float64) (float64, bool) {
			return at + []float64{0.001, 0.2, 3}[max(0, min(int(at)-4, 2))], true
		}},
		"some are as quick as before": {steady(500), sleeps(func(n int, at float64) float64 {
			if n%6 == 0 {
				return 0.05
			}
			return min(at-4.95, 0.3)
		})},
	} {
		assert.Empty(t, s.play(10).reasons, name)
	}
}

func TestASlightOverloadIsSeenBeforeItOutgrowsChance(t *testing.T) {
	assert.Contains(t, story{steady(210), workers(10)}.play(15).reasons, capacity.QueueGrows)
}

// The trial is a mistake, and latency then falls by itself, though not to what it was.
func TestATrialSoonGetsAsMuchDoneAsBeforeIt(t *testing.T) {
	told := story{steady(500), sleeps(func(_ int, at float64) float64 {
		if at > 5.4 {
			return 0.3
		}
		return 0.05 + 4*(at-5)
	})}.play(11)
	assert.Greater(t, told.limit, 100)
}

func TestCacheHitsDoNotHideAQueue(t *testing.T) {
	pool, misses := workers(10), 0
	told := story{steady(1000), func(n int, at float64) (float64, bool) {
		if n%10 == 0 {
			return at, true
		}
		misses++
		return pool(misses, at)
	}}.play(10)
	assert.Equal(t, []capacity.Reason{capacity.QueueGrows, capacity.Confirmed}, told.reasons)
}

func TestATrialThatLowersNothingFreesTheRoute(t *testing.T) {
	told := story{steady(500), sleeps(func(_ int, at float64) float64 { return min(0.05+(at-5)/2, 0.5) })}.play(10)
	assert.Equal(t, []capacity.Reason{capacity.QueueGrows, capacity.NoQuicker}, told.reasons[:2])
	assert.NotContains(t, told.reasons, capacity.Confirmed)
}

func TestTimeoutsAreEvidenceButNoProof(t *testing.T) {
	told := story{steady(100), func(_ int, at float64) (float64, bool) {
		if at < 5 {
			return at + 0.05, true
		}
		return at + 0.5, false
	}}.play(60)
	assert.Equal(t, []capacity.Reason{capacity.CallersLeave, capacity.Unproven}, told.reasons)
}

func TestLongPollsDoNotHoldALimit(t *testing.T) {
	pool, queries, late := workers(10), 0, 0
	story{steady(1000), func(n int, at float64) (float64, bool) {
		if at < 1 && n%2 == 0 {
			return math.Inf(1), true
		}
		if queries++; at > 15 {
			late++
		}
		return pool(queries, at)
	}}.play(20)
	assert.InDelta(t, 5*200, late, 100)
}
