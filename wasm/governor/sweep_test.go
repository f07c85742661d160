package governor_test

import (
	"slices"
	"testing"

	"github.com/flyball/flyball/wasm/sim"
	"github.com/stretchr/testify/assert"
)

// The whole sweep is in the benchmarks. These bounds leave room for a slice's sampling error.
func TestASliceOfTheSweep(t *testing.T) {
	cells := slices.Concat(sim.Cells(sim.Limiters, uint64(*firstSeed), 12), sim.Cells(sim.Faults, uint64(*firstSeed), 8))
	rows := sim.Sweep(slices.DeleteFunc(cells, func(c sim.Cell) bool { return c.Size > 1500 }))

	limited := sim.Scores(rows, func(r sim.Row) bool { return slices.Contains(sim.Limiters, r.Family) })
	flyball, plain := limited[0], limited[1]
	assert.LessOrEqual(t, flyball.Losing, 2)
	assert.Less(t, flyball.Slowdown.Median, 1.15)
	assert.Less(t, flyball.Slowdown.P90, 3.0)
	assert.Less(t, flyball.Refusals.Median, plain.Refusals.Median/2)

	faulty := sim.Scores(rows, func(r sim.Row) bool { return slices.Contains(sim.Faults, r.Family) && r.Style == "nothing" })
	assert.LessOrEqual(t, faulty[0].Losing, 2)
	assert.Less(t, faulty[0].Slowdown.Median, faulty[1].Slowdown.Median)
}
