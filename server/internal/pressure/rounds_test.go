package pressure_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/internal/pressure"
)

const ms = time.Millisecond

func TestRoundsGrowToAFewMillisecondsOnceTheLagHasGone(t *testing.T) {
	rounds := pressure.Rounds{Least: 2}
	require.True(t, rounds.Begin(0))
	for _, lag := range []time.Duration{200 * ms, 60 * ms, 18 * ms, 5 * ms} {
		assert.Zero(t, rounds.Next(0, lag, 10), "the trial admits nothing")
	}
	size := rounds.Next(0, ms, 1)
	assert.Equal(t, 2, size)
	for range 20 {
		size = rounds.Next(0, time.Duration(size)*50*time.Microsecond, size)
	}
	assert.InDelta(t, 60, size, 1)
}

func TestRoundsGiveUpWhenRequestsAreNotTheCause(t *testing.T) {
	rounds, now := pressure.Rounds{Least: 1}, time.Duration(0)
	var trials []time.Duration
	for ; now < 30*time.Second; now += 40 * ms {
		if rounds.Begin(now) {
			trials = append(trials, now)
		} else if rounds.Active() {
			require.Less(t, now-trials[len(trials)-1], 200*ms)
			rounds.Next(now, 40*ms, 5)
		}
	}
	assert.Len(t, trials, 4, "each rest is twice the last")
}

func TestRoundsNoticeABusyNeighbourThatComesLater(t *testing.T) {
	rounds := pressure.Rounds{Least: 1}
	rounds.Begin(0)
	for range 10 {
		rounds.Next(0, ms, 1)
	}
	for range 20 {
		if rounds.Active() {
			rounds.Next(0, 40*ms, 5)
		}
	}
	assert.False(t, rounds.Active())
}

func TestRoundsGoOnWhileArrivalsAloneMakeTheLag(t *testing.T) {
	rounds := pressure.Rounds{Least: 1}
	rounds.Begin(0)
	for range 20 {
		assert.Equal(t, 1, rounds.Next(0, 20*ms, 700))
	}
}
