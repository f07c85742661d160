package main

import (
	"fmt"

	"github.com/flyball/flyball/e2e/internal/loadsim"
)

const (
	randomServices = 1000
	mostDelay      = 1.25
)

// harm counts runs.
type harm struct{ runs, refusing, harmed int }

func (h harm) String() string { return fmt.Sprintf("%d / %d of %d", h.refusing, h.harmed, h.runs) }

func (h *harm) add(others ...harm) {
	for _, other := range others {
		*h = harm{h.runs + other.runs, h.refusing + other.refusing, h.harmed + other.harmed}
	}
}

func (b *bench) harmOf(count int, service func(i int) loadsim.Service) (total harm) {
	total.add(each(b, count, func(i int) harm {
		switch result := b.play(flyball, service(i), i); {
		case result.Refused() > 0:
			return harm{1, 1, 1}
		case result.Delayed(b.play(unprotected, service(i), i)) > mostDelay:
			return harm{1, 0, 1}
		}
		return harm{runs: 1}
	})...)
	return total
}

// refusedBy is the most that each rival refuses of any of the services.
func (b *bench) refusedBy(services ...loadsim.Service) []string {
	return each(b, len(rivals), func(i int) string {
		var most float64
		for _, service := range services {
			result, sent := b.play(rivals[i], service, 0), 0
			for _, flow := range result.Flows {
				sent += flow.Sent
			}
			most = max(most, float64(result.Refused())/float64(sent))
		}
		return fmt.Sprintf("%.0f%%", 100*most)
	})
}

func (b *bench) healthy() {
	var rows [][]string
	var listed, pools harm
	repeat := func(s loadsim.Service) harm { return b.harmOf(*seeds, func(int) loadsim.Service { return s }) }
	for _, service := range loadsim.HealthyServices() {
		b.report.Progress("%s", service.Name)
		apart, together := repeat(service), repeat(service.OnOnePath())
		listed.add(apart, together)
		rows = append(rows, append([]string{service.Name, apart.String(), together.String()}, b.refusedBy(service)...))
	}
	for _, story := range []func(loadsim.Shape, float64) loadsim.Service{loadsim.Shape.Cold, loadsim.Shape.Slowed} {
		const load = 0.8
		var total harm
		var services []loadsim.Service
		for _, shape := range shapes(load) {
			services = append(services, story(shape, load).Healthy())
			total.add(repeat(services[len(services)-1]))
		}
		pools.add(total)
		rows = append(rows, append([]string{"Pools at " + services[0].Name, total.String(), ""}, b.refusedBy(services...)...))
	}
	b.report.Progress("random services")
	random := b.harmOf(randomServices, func(i int) loadsim.Service { return loadsim.RandomHealthy(1000**firstSeed + uint64(i)) })
	rows = append(rows, []string{"Random services, three in ten on one path", random.String(), "", "", "", "", ""})

	b.report.Text("**Healthy services**, which an unprotected server serves in full. For Flyball: runs that refuse anything / runs that are "+
		"harmed at all, which includes a quick route's p99 over %g times the unprotected server's plus 5 ms. For the others: the share "+
		"of requests refused (on the worst pool).", mostDelay)
	b.report.Table(namesOf([]string{"Service", "Flyball", "On one path"}, rivals...), rows)
	for i, h := range []harm{listed, pools, random} {
		share := 100 * float64(h.runs-h.harmed) / float64(h.runs)
		b.report.Target([]string{"Listed healthy services", "Pools at 0.8x", "Random healthy services"}[i]+": runs unharmed",
			"at least 99%", fmt.Sprintf("%.1f%%", share), share >= 99)
	}
}
