package pressure

import (
	"math"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRoomFallsAtOnceAndReturnsGradually(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var memory float64
		var cpu time.Duration
		monitor := New(Readings{Memory: func() float64 { return memory }, CPU: func() time.Duration { return cpu }})
		for i, step := range []struct {
			after  time.Duration
			memory float64
			cpu    time.Duration
			room   float64
			short  bool
		}{
			{0, 0.8, 10 * time.Millisecond, 1, false},
			{Interval / 2, 1, 0, 1, false},
			{Interval, 0.875, 0, 0.5, true},
			{Interval, 2, 0, 0, true},
			{time.Second, 0.1, 0, 0.2, true},
			{time.Minute, math.NaN(), 0, 1, false},
			{Interval, 0, 25 * time.Millisecond, 0.5, false},
			{Interval, 0.83, time.Hour, 0.25, false},
		} {
			time.Sleep(step.after)
			memory, cpu = step.memory, step.cpu
			state := monitor.State()
			assert.InDelta(t, step.room, state.Room, 1e-9, "step %d", i)
			assert.Equal(t, step.short, state.MemoryRoom < 1 && state.MemoryRoom <= state.CPURoom, "step %d", i)
		}
	})
}

func TestHighHeapIsReadAfreshWithoutAllocation(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	ballast := make([]byte, 850<<20) // Never touched, so it takes no real memory.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1000 << 20))
	runtime.GC()
	heap := newHeap()
	assert.GreaterOrEqual(t, heap.read(), 0.85)
	runtime.KeepAlive(ballast)
	require.Eventually(t, func() bool { return heap.read() < 0.5 }, time.Minute, Interval)
}

func TestBusyGoroutinesShowAsWaitingForCPU(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	scheduler := newScheduler()
	var stop atomic.Bool
	var group sync.WaitGroup
	defer group.Wait()
	defer stop.Store(true)
	for range 40 {
		group.Go(func() {
			for !stop.Load() {
				for began := time.Now(); time.Since(began) < time.Millisecond; {
				}
				runtime.Gosched()
			}
		})
	}
	require.Eventually(t, func() bool { return scheduler.read() > cpuTight }, time.Minute, Interval)
}
