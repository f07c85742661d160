package loadsim

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// Cached is a route that answers in a millisecond.
func Cached(rate float64) Flow {
	return Flow{Route: "cached", Rate: rate, Mean: 0.001, Cost: Lognormal(0.3), Quick: true}
}

func query(rate float64) Flow {
	return Flow{Route: "query", Rate: rate, Mean: 0.05, Cost: Lognormal(0.5), Quick: true}
}

// slow is a route that begins at from, and takes between least and most.
func slow(route string, rate, from, least, most float64) Flow {
	return Flow{Route: route, Rate: rate, From: from, Mean: (least + most) / 2, Cost: Uniform((most - least) / (most + least))}
}

func partner(mean, over, factor float64) Flow {
	return Flow{Route: "partner", Rate: 30, Mean: mean, Cost: Lognormal(0.3), Slowdown: Ramp(30, over, factor)}
}

// HealthyServices are served in full by an unprotected server. Their handlers only sleep, or wait for a pool with
// room to spare.
func HealthyServices() []Service {
	service := func(name string, onset, length float64, flows ...Flow) Service {
		return Service{Name: name, Flows: flows, Onset: onset, Settled: onset, Length: length}
	}
	joining := []Flow{Cached(200), query(100)}
	for i := range 20 {
		joining = append(joining, slow("model", 1, 30+3*float64(i), 2, 10))
	}
	pool := &Pool{Workers: 16}
	pooled, burst := query(100), Flow{Route: "report", Burst: 500, Every: 30, From: 15, Mean: 0.05, Cost: Lognormal(0.5), Pool: pool}
	pooled.Pool = pool
	return []Service{
		service("A route of 2 to 10 s joins at once", 30, 120, Cached(200), query(100), slow("model", 20, 30, 2, 10)),
		service("The same over a minute", 30, 120, joining...),
		service("Two pings a second, then 100 of 1 to 5 s", 30, 120, Cached(2), slow("model", 100, 30, 1, 5)),
		service("A partner slows from 200 ms to 2 s", 30, 90, Cached(200), query(100), partner(0.2, 0, 10)),
		service("The same over 30 s", 30, 90, Cached(200), query(100), partner(0.2, 30, 10)),
		service("A partner slows to 30 s", 30, 120, Cached(200), query(100), partner(0.2, 0, 150)),
		service("A restart, with 10 long polls a second", 0, 180, query(50), slow("poll", 10, 0, 30, 30)),
		service("1,000 long polls that come straight back", 0, 180, query(50), Flow{Route: "poll", Callers: 1000, From: 1, Mean: 27, Cost: Uniform(0.1)}),
		service("From cold, 10 a second of 10 to 30 s", 0, 300, slow("model", 10, 0, 10, 30)),
		service("From cold, 50 a second, exponential about 3 s", 0, 120, Flow{Route: "model", Rate: 50, Mean: 3, Cost: Exponential}),
		service("Bursts of 200 requests of 500 ms", 0, 100, Cached(100), query(50), Flow{Route: "report", Burst: 200, Every: 30, From: 30, Mean: 0.5, Cost: Lognormal(0.3)}),
		service("Bursts of 500 on a pool of 16", 0, 100, pooled, burst),
		service("20 transfers of 4 s at a time", 30, 120, Cached(100), query(30), Flow{Route: "file", Callers: 20, From: 30, Mean: 4, Cost: Uniform(0.2)}),
	}
}

// RandomHealthy makes up a service of up to eight routes, which start, stop, burst and slow down as they please. Some
// share pools, which have room for all of that but the bursts.
func RandomHealthy(seed uint64) Service {
	const length, mostLoad = 60, 0.8
	random := rand.New(rand.NewPCG(seed, math.MaxUint64))
	between := func(least, most float64) float64 { return least * math.Pow(most/least, random.Float64()) }
	chance := func(share float64) bool { return random.Float64() < share }
	service := Service{Name: fmt.Sprint("Random service ", seed), Length: length}
	pools, load := []*Pool{nil, nil, {}, {}}, map[*Pool]float64{}
	for i := range 1 + random.IntN(8) {
		flow := Flow{
			Route: fmt.Sprintf("route%c", 'a'+i), Rate: between(0.5, 150), Mean: between(0.0005, 20),
			Cost: []Cost{Lognormal(0.3), Lognormal(0.5), Lognormal(1), Exponential, Uniform(0), Uniform(0.7)}[random.IntN(6)],
		}
		factor := 1.0
		if chance(0.25) {
			factor = between(1.5, 10)
			flow.Slowdown = Ramp(between(5, 40), 0, factor)
		}
		if flow.Quick = flow.Mean*factor < 0.1; flow.Mean < 0.3 {
			flow.Pool = pools[random.IntN(len(pools))]
			load[flow.Pool] += flow.Rate * flow.Mean * factor
		}
		if chance(0.4) {
			flow.From = between(1, 40)
		}
		if chance(0.15) {
			flow.To = flow.From + between(2, 20)
		}
		if chance(0.15) {
			flow.Paths = int(between(2, 1000))
		}
		if flow.Pool == nil && chance(0.15) {
			flow.Rate, flow.Burst, flow.Every = 0, int(between(10, 500)), between(5, 30)
		}
		service.Flows = append(service.Flows, flow)
	}
	for _, pool := range pools[2:] {
		pool.Workers = max(2, int(math.Ceil(load[pool]/between(0.3, mostLoad))))
	}
	if chance(0.3) {
		return service.OnOnePath()
	}
	return service
}
