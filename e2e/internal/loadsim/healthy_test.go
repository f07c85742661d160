package loadsim_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/flyball/flyball/e2e/internal/loadsim"
)

// harmed returns the services of which anything is refused, or a quick route is slower than unprotected.
func harmed(t *testing.T, services []loadsim.Service) (names []string) {
	t.Helper()
	for i, service := range services {
		var control loadsim.Result
		synctest.Test(t, func(*testing.T) { control = loadsim.Run(service, loadsim.Unprotected, 1000**seed+uint64(i)) })
		if o := play(t, service, i); o.Refused() > 0 || o.Delayed(control) > 1.25 {
			names = append(names, service.Name)
		}
	}
	return names
}

// Under one run in a hundred is harmed, which each of these bounds allows for.

func TestHealthyServicesAreNotHarmed(t *testing.T) {
	var services []loadsim.Service
	for _, service := range loadsim.HealthyServices() {
		services = append(services, service, service.OnOnePath())
	}
	names := harmed(t, services)
	assert.LessOrEqual(t, len(names), 2, names)
}

func TestRandomHealthyServicesAreNotHarmed(t *testing.T) {
	var services []loadsim.Service
	for i := range uint64(100) {
		services = append(services, loadsim.RandomHealthy(1000**seed+i))
	}
	names := harmed(t, services)
	assert.LessOrEqual(t, len(names), 6, names)
}

func TestPoolsUnderCapacityAreNotHarmed(t *testing.T) {
	var services []loadsim.Service
	for _, s := range []loadsim.Shape{shape(4, 20, 20), shape(4, 200, 60), shape(16, 20, 10), shape(16, 200, 60), shape(200, 200, 10)} {
		services = append(services, s.Cold(0.8).Healthy(), s.Slowed(0.8).Healthy())
	}
	names := harmed(t, services)
	assert.LessOrEqual(t, len(names), 2, names)
}

func TestASurgeThatThePoolWorksOffIsServed(t *testing.T) {
	service := shape(16, 50, 30).Cold(0.5).Healthy()
	surge := service.Flows[0]
	surge.Rate, surge.From, surge.To = 5*surge.Rate, 10, 12
	assert.Zero(t, middle(t, service.Beside("a surge", surge))(func(o outcome) float64 { return float64(o.Refused()) }))
}

func TestAPartnerThatHangsIsNotLimited(t *testing.T) {
	service := loadsim.Service{Length: 80, Deadline: 1, Leave: true, Flows: []loadsim.Flow{
		{Route: "partner", Rate: 30, Mean: 0.2, Cost: loadsim.Lognormal(0.3), Slowdown: loadsim.Ramp(10, 0, 150)}, loadsim.Cached(50),
	}}
	assert.Zero(t, middle(t, service)(func(o outcome) float64 { return float64(o.Refused()) }))
}
