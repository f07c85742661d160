package jobs

import (
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/flyball/flyball/server/internal/pressure"
)

const (
	// tripAfter Unavailable errors in a row mean an outage, and not bad luck.
	tripAfter = 5
	// rampProbes is how many probe intervals concurrency takes to return, so that a backlog does not hit a
	// dependency that has only just come back.
	rampProbes = 5
)

// errNotRun tells the breaker that a turn says nothing about the dependency.
var errNotRun = errors.New("the handler gave no verdict")

// throttle decides how many jobs may run.
type throttle struct {
	workers   int
	ramp      time.Duration
	pressure  *pressure.Monitor
	breaker   *gobreaker.TwoStepCircuitBreaker[struct{}]
	recovered atomic.Pointer[time.Time]
}

func newThrottle(c *Config) *throttle {
	t := &throttle{
		workers: c.Workers, ramp: rampProbes * c.Probe,
		pressure: pressure.New(pressure.Readings{Memory: c.Memory, CPU: c.CPU}),
	}
	t.breaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:      c.Probe,
		ReadyToTrip:  func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= tripAfter },
		IsSuccessful: func(err error) bool { return !is[unavailableError](err) },
		IsExcluded:   func(err error) bool { return errors.Is(err, errNotRun) },
		OnStateChange: func(_ string, from, to gobreaker.State) {
			if from == gobreaker.StateClosed {
				c.Logger.Warn("jobs: the dependency is down; workers are paused")
			} else if to == gobreaker.StateClosed {
				t.recovered.Store(new(time.Now()))
				c.Logger.Info("jobs: the dependency is back; workers resume gradually")
			}
		},
	})
	return t
}

func (t *throttle) paused() bool { return t.breaker.State() != gobreaker.StateClosed }

// limit is never 0: working off the queue may be what relieves the pressure. The breaker stops jobs by itself.
func (t *throttle) limit() int {
	share := t.pressure.State().Room
	if recovered := t.recovered.Load(); recovered != nil {
		share = min(share, float64(time.Since(*recovered))/float64(t.ramp))
	}
	return max(int(math.Ceil(share*float64(t.workers))), 1)
}
