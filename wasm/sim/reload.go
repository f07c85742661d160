package sim

import "github.com/flyball/flyball/wasm/governor"

// AfterReload runs each cell that tells nothing of its limit twice, with a reload in between and time for the limit
// to recover. It returns the second job's refusals as a share of the first's.
func AfterReload(cells []Cell) (Spread, error) {
	var shares []float64
	for _, c := range cells {
		if c.Style != "nothing" {
			continue
		}
		w := c.World(c.Server())
		tab := w.Open(governor.Config{Remember: true})
		tab.Job(JobPattern, c.Size)
		w.Run()
		first := w.Refusals
		if first == 0 {
			continue
		}
		w.RunFor(c.LongestWaitMs)
		tab, err := tab.Reload()
		if err != nil {
			return Spread{}, err
		}
		tab.Job(JobPattern, c.Size)
		w.Run()
		shares = append(shares, float64(w.Refusals-first)/float64(first))
	}
	return SpreadOf(shares), nil
}
