package jobs

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheBreakerProbesAndThenRampsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := newThrottle(&Config{
			Workers: 10, Probe: time.Second, Logger: slog.New(slog.DiscardHandler),
			Memory: func() float64 { return 0 }, CPU: func() time.Duration { return 0 },
		})
		allowed := func(verdict error) bool {
			report, err := throttle.breaker.Allow()
			if err == nil {
				report(verdict)
			}
			return err == nil
		}
		down := Unavailable(errors.New("down"))
		for range 100 {
			require.True(t, allowed(errors.New("the job's own fault")))
		}
		for range tripAfter {
			require.True(t, allowed(errNotRun) && allowed(down))
		}
		for _, probe := range []error{down, down, nil} {
			assert.False(t, allowed(nil))
			time.Sleep(time.Second + 1)
			assert.True(t, allowed(probe))
		}
		for _, want := range []int{1, 2, 4, 6, 8, 10, 10} {
			assert.InDelta(t, want, throttle.limit(), 1)
			time.Sleep(time.Second)
		}
	})
}
