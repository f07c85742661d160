package sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/flyball/flyball/wasm/governor"
)

const (
	// A cell is drawn again if an oracle would take under shortestIdealMs or over longestIdealMs.
	shortestIdealMs, longestIdealMs = 2000, 4 * 3_600_000
	// patienceMs is the longest wait that a governor sits out by default. A cell that can ask for more is left out.
	patienceMs = 120_000
	// JobPattern is the paths of a cell's job.
	JobPattern = "/items/%d"
)

// Cells draws the cells of some families, each in every style that it has.
func Cells(families []string, seed uint64, draws int) (cells []Cell) {
	for i, family := range families {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		for draw := 0; draw < draws; {
			c := drawCell(family, random)
			if c.oracle != nil {
				if ms := oracleMs(c.oracle(), c.Size); ms < shortestIdealMs || ms > longestIdealMs {
					continue
				}
			}
			c.Draw, draw = draw, draw+1
			for _, c.Style = range Styles {
				if c.LongestWaitMs <= patienceMs && (c.Style != "quota" || family != "concurrency" && c.oracle != nil) {
					cells = append(cells, c)
				}
			}
		}
	}
	return cells
}

// Tally is how one client did in one cell. Broken calls are not lost, and their refusals are not counted.
type Tally struct {
	Lost int
	// Slowdown is its time over the ideal, and Refusals are for each 100 calls.
	Slowdown, Refusals float64
}

// Row is a cell's result.
type Row struct {
	Cell
	// IdealMs is the oracle's time, or the governor's own with no limit at all if that is longer.
	IdealMs        Millis
	Flyball, Plain Tally
}

func (r Row) String() string {
	return fmt.Sprintf("%s/%d/%s [%s; %d calls; %g ms ±%g%%; ideal %.1f s] %v, plain %v",
		r.Family, r.Draw, r.Style, r.Label, r.Size, r.LatencyMs, 100*r.Jitter, r.IdealMs/1000, r.Flyball, r.Plain)
}

// Sweep runs each cell with a governor that has nothing configured, and with a plain client.
func Sweep(cells []Cell) []Row {
	const workers = 2
	rows := make([]Row, len(cells))
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			for i := worker; i < len(cells); i += workers {
				rows[i] = cells[i].run()
			}
		})
	}
	running.Wait()
	return rows
}

func (c *Cell) run() Row {
	governed := func(w *World) []*Call { return w.Open(governor.Config{}).Job(JobPattern, c.Size) }
	free := c.World(Working(0))
	calls := governed(free)
	free.Run()
	row := Row{Cell: *c}
	if _, row.IdealMs = Summary(calls); c.oracle != nil {
		row.IdealMs = max(row.IdealMs, oracleMs(c.oracle(), c.Size)+c.LatencyMs)
	}
	row.Flyball = row.tally(governed)
	row.Plain = row.tally(func(w *World) []*Call { return plainJob(w, c.Size) })
	return row
}

func (r *Row) tally(client func(*World) []*Call) (t Tally) {
	w := r.World(r.Server())
	calls := client(w)
	w.Run()
	for _, c := range calls {
		if r.Broken(c.Path) {
			w.Refusals -= c.Attempts
			continue
		}
		if t.Slowdown = max(t.Slowdown, (c.EndedAt-StartMs)/r.IdealMs); !c.OK() {
			t.Lost++
		}
	}
	t.Refusals = 100 * float64(w.Refusals) / float64(r.Size)
	return t
}

// plainJob is six workers. Each retries up to ten times, after Retry-After or else 300 ms doubling to 30 s, plus jitter.
func plainJob(w *World, size int) []*Call {
	const workers, retries = 6, 10
	calls := make([]*Call, size)
	for i := range calls {
		calls[i] = &Call{Path: fmt.Sprintf(JobPattern, i+1), MadeAt: w.Now}
	}
	taken := 0
	var try func(c *Call)
	next := func() {
		if taken++; taken <= size {
			try(calls[taken-1])
		}
	}
	try = func(c *Call) {
		c.Attempts++
		w.Send(c, func(r Reply) {
			if r.Status == 200 || c.Attempts > retries {
				c.Status, c.Ended, c.EndedAt = r.Status, true, w.Now
				next()
				return
			}
			var askedSeconds float64
			_, _ = fmt.Sscanf(r.Fields, "retry-after:%g", &askedSeconds)
			backoffMs := min(300*math.Pow(2, float64(c.Attempts-1)), 30_000)
			w.After(cmp.Or(1000*askedSeconds, backoffMs)+backoffMs*w.Random.Float64()/2, func() { try(c) })
		})
	}
	for range workers {
		next()
	}
	return calls
}

// Spread is the median and the 90th percentile.
type Spread struct{ Median, P90 float64 }

// SpreadOf sorts its argument.
func SpreadOf(values []float64) Spread {
	if len(values) == 0 {
		return Spread{}
	}
	slices.Sort(values)
	return Spread{values[len(values)/2], values[len(values)*9/10]}
}

// Score is how one client did over many cells. Slowdown is of those in which it lost nothing.
type Score struct {
	Cells, Losing      int
	Slowdown, Refusals Spread
}

// Scores returns Flyball's score and the plain client's, over the rows that are kept.
func Scores(rows []Row, keep func(Row) bool) (scores [2]Score) {
	for who := range scores {
		var slowdowns, refusals []float64
		for _, r := range rows {
			if !keep(r) {
				continue
			}
			t := [...]Tally{r.Flyball, r.Plain}[who]
			if refusals = append(refusals, t.Refusals); t.Lost == 0 {
				slowdowns = append(slowdowns, t.Slowdown)
			}
		}
		scores[who] = Score{len(refusals), len(refusals) - len(slowdowns), SpreadOf(slowdowns), SpreadOf(refusals)}
	}
	return scores
}

func (t Tally) String() string {
	return fmt.Sprintf("lost %d, %.2f x, %.0f refusals per 100", t.Lost, t.Slowdown, t.Refusals)
}
