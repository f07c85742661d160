package loadsim

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Result is what became of the requests that arrived from the onset.
type Result struct {
	service Service
	Flows   []Tally
}

// Tally is one flow's part of a Result.
type Tally struct {
	Sent, Refused, InTime int

	work, settledWork float64   // finished by its deadline and within the run
	latencies         []float64 // of admitted requests, once settled
}

// Served is the share that was answered in time.
func (t Tally) Served() float64 { return float64(t.InTime) / float64(t.Sent) }

// P99 is the 99th percentile of settled latency, queueing included. It is infinite if nothing was admitted.
func (t Tally) P99() float64 { return p99(t.latencies) }

func (r *Result) add(q request, admitted, left bool, now float64) {
	s, t := &r.service, &r.Flows[q.flow]
	if t.Sent++; !admitted {
		if !left {
			t.Refused++
		}
		return
	}
	if q.arrived >= s.Settled {
		t.latencies = append(t.latencies, now-q.arrived)
	}
	if s.Deadline == 0 || now-q.arrived <= s.Deadline {
		t.InTime++
		t.work += max(0, min(now, s.Length)-(now-q.cost))
		t.settledWork += max(0, min(now, s.Length)-max(now-q.cost, s.Settled))
	}
}

// Refused is how many requests were refused.
func (r Result) Refused() (count int) {
	for _, t := range r.Flows {
		count += t.Refused
	}
	return count
}

// Goodput is the work finished by its deadline, as a share of what the pools could do: from the onset, and once
// settled. It counts work and not requests, so that a run which draws cheap requests does not pass 100%. With several
// pools it is the worst one's.
func (r Result) Goodput() (onset, settled float64) {
	s, work := r.service, map[*Pool][2]float64{}
	for i, flow := range s.Flows {
		if sums := work[flow.Pool]; flow.Pool != nil {
			work[flow.Pool] = [2]float64{sums[0] + r.Flows[i].work, sums[1] + r.Flows[i].settledWork}
		}
	}
	onset, settled = math.Inf(1), math.Inf(1)
	for pool, sums := range work {
		workers := float64(pool.Workers)
		if pool.Resized > 0 {
			workers = float64(pool.Resized)
		}
		onset, settled = min(onset, sums[0]/workers/(s.Length-s.Onset)), min(settled, sums[1]/workers/(s.Length-s.Settled))
	}
	return onset, settled
}

// SettledP99 is the 99th percentile of the pools' settled latency, as a multiple of an idle backend's.
func (r Result) SettledP99() float64 {
	random := rand.New(rand.NewPCG(0, 0))
	var loaded, idle []float64
	for i, flow := range r.service.Flows {
		if flow.Pool == nil {
			continue
		}
		loaded = append(loaded, r.Flows[i].latencies...)
		mean := flow.Mean
		if flow.Slowdown != nil {
			mean *= flow.Slowdown(r.service.Length)
		}
		const leastDraws = 2000
		for range max(len(r.Flows[i].latencies), min(leastDraws, 10*len(r.Flows[i].latencies))) {
			idle = append(idle, mean*flow.Cost(random))
		}
	}
	if len(loaded) == 0 {
		return math.Inf(1)
	}
	return p99(loaded) / p99(idle)
}

// Delayed is the worst quick flow's p99 as a multiple of the control's, after an allowance of 5 ms.
func (r Result) Delayed(control Result) (ratio float64) {
	const allowance = 0.005
	for i, flow := range r.service.Flows {
		if flow.Quick && len(control.Flows[i].latencies) > 0 {
			ratio = max(ratio, (r.Flows[i].P99()-allowance)/control.Flows[i].P99())
		}
	}
	return ratio
}

func p99(values []float64) float64 {
	if len(values) == 0 {
		return math.Inf(1)
	}
	slices.Sort(values)
	return values[len(values)*99/100]
}
