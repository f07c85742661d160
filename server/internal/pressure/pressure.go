// Package pressure says how much new work this process can take, judging by its heap and by how long its
// goroutines wait for a CPU. It reads on demand: there is nothing to start or stop.
package pressure

import (
	"sync"
	"time"
)

const (
	// Interval is how long one reading stands. A reading costs a few microseconds.
	Interval = 100 * time.Millisecond

	// Between these shares of the memory limit, room falls from all to none. The last twentieth is left for work
	// already admitted and for the collector.
	memoryTight, memoryFull = 0.80, 0.95

	// A goroutine that waits longer than the scheduler's 10 ms time slice is behind more than one busy neighbour.
	// Room is least from four slices on.
	cpuTight, cpuFull = 10 * time.Millisecond, 40 * time.Millisecond

	// A short CPU slows work but does not end the process, and the cause may be work that nobody here admitted,
	// so CPU alone never closes the door.
	leastCPURoom = 0.25

	// recovery is how long room takes to grow from none to all. Memory freed by refusing would be refilled at once
	// if room came back as fast as it goes.
	recovery = 5 * time.Second
)

// Readings replaces the measurements. A nil field reads this process.
type Readings struct {
	// Memory returns the live heap as a share of the memory limit.
	Memory func() float64
	// CPU returns how long goroutines have lately waited for a CPU.
	CPU func() time.Duration
}

// State is one reading, and the room that it leaves.
type State struct {
	// Room is the share of its usual work that the process should take on: 1 without pressure, 0 for none.
	Room float64
	// MemoryRoom and CPURoom are the same for each cause alone.
	MemoryRoom, CPURoom float64
	// Memory and CPU are as in Readings.
	Memory float64
	CPU    time.Duration
}

// Monitor turns readings into a State. It is safe for concurrent use.
type Monitor struct {
	readings Readings

	mu     sync.Mutex
	readAt time.Time
	state  State
}

// New returns a Monitor.
func New(readings Readings) *Monitor {
	if readings.Memory == nil {
		readings.Memory = newHeap().read
	}
	if readings.CPU == nil {
		readings.CPU = newScheduler().read
	}
	return &Monitor{readings: readings, state: State{MemoryRoom: 1, CPURoom: 1}}
}

// State returns the current state, reading afresh if the last one is Interval old. Room falls at once and
// returns gradually.
func (m *Monitor) State() State {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	elapsed := now.Sub(m.readAt)
	if elapsed < Interval {
		return m.state
	}
	m.readAt = now
	s, regained := &m.state, float64(elapsed)/float64(recovery)
	s.Memory, s.CPU = m.readings.Memory(), m.readings.CPU()
	s.MemoryRoom = min(s.MemoryRoom+regained, ramp(s.Memory, memoryTight, memoryFull))
	s.CPURoom = min(s.CPURoom+regained, max(leastCPURoom, ramp(float64(s.CPU), float64(cpuTight), float64(cpuFull))))
	s.Room = min(s.MemoryRoom, s.CPURoom)
	return m.state
}

// ramp is 1 up to tight and 0 from full on. A reading that is not a number counts as no pressure.
func ramp(reading, tight, full float64) float64 {
	if reading > tight {
		return max(0, (full-reading)/(full-tight))
	}
	return 1
}
