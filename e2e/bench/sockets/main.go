// Command sockets overloads the demo's search over loopback.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/failsafe-go/failsafe-go/failsafehttp"

	"github.com/flyball/flyball/e2e/bench/internal/peers"
	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/demoproc"
	"github.com/flyball/flyball/server/admission"
)

const (
	usualLoad = 3
	runLength = 6 * time.Second
	settling  = runLength / 2
	calibrate = 1500 * time.Millisecond
	delayMs   = 20
	others    = 9
)

var queries = strings.Split("lon,sao+paulo,new+y,tromso,ber,mumbai,san+f,kyo,cairo,st+p,s+a+n+m,l+a+d+e", ",")

func main() {
	if os.Getenv(burnerVariable) != "" {
		log.Fatal(serveBurner())
	}
	report.Main("sockets", "Admission over sockets", run)
}

// bench is a running demo and its measures under the present settings.
type bench struct {
	ctx      context.Context
	report   *report.Report
	origin   string
	client   client
	capacity float64
	unloaded time.Duration
	rows     [][]string
}

func run(ctx context.Context, r *report.Report) error {
	r.Text("A server in a process of its own, on one CPU, gets Poisson arrivals, on connections opened beforehand, at %dx its capacity for %v, with a %v deadline. Capacity "+
		"(eight callers in a closed loop) and unloaded p99 (at 0.3x) are measured just before. Goodput counts from the onset, "+
		"and latency as settled after %v. The connection used last is used next, as in a proxy's pool. *Slow search* is the demo's SQLite search holding one of its four "+
		"connections for %d ms on average, as with a remote database; the proxies start cold, in front of it with its own admission off. "+
		"*Bare search* has nothing added. The *computing* and *cheap* handlers hash and never block.",
		usualLoad, runLength, deadline, settling, delayMs)
	debug.SetGCPercent(1000) // A collection in the generator would bunch its arrivals.
	data, err := os.MkdirTemp("", "flyball-sockets")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	if err := os.Setenv("GOMAXPROCS", "1"); err != nil { // For the demo. The other CPU makes the load.
		return err
	}
	demo, err := demoproc.Start(ctx, data)
	if err != nil {
		return err
	}
	defer demo.Kill()
	b := &bench{ctx: ctx, report: r, origin: demo.URL, client: newClient(1)}
	for _, step := range []func() error{b.slowSearch, b.proxies, b.bareSearch, b.burner} {
		if err := step(); err != nil {
			return err
		}
	}
	r.Table([]string{"Work and protection", "Capacity a second", "Goodput", "p99 over unloaded", "The same, settled"}, b.rows)
	return ctx.Err()
}

func (b *bench) configure(delayMs int, admission bool) error {
	settings := fmt.Sprintf(`{"delayMs":%d,"admission":%t}`, delayMs, admission)
	request, err := http.NewRequestWithContext(b.ctx, http.MethodPut, b.origin+"/api/lab", strings.NewReader(settings))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the lab answered %s to %s", response.Status, settings)
	}
	return nil
}

func (b *bench) calibrate(origin string) error {
	if b.capacity = b.client.capacity(b.ctx, origin, calibrate); b.capacity == 0 {
		return errors.New("the server answered nothing")
	}
	var light tally
	b.client.offer(b.ctx, origin, 0.3*b.capacity, calibrate, &light)
	b.unloaded = light.p99(0)
	return nil
}

func (b *bench) bareSearch() error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Or the generator would take a part of the server's CPU.
	trivial := newClient(1)
	trivial.path = "/healthz?q="
	most := trivial.capacity(b.ctx, b.origin, calibrate)
	if err := b.configure(0, true); err != nil {
		return err
	}
	if err := b.calibrate(b.origin); err != nil {
		return err
	}
	b.overload("Bare search at 2x, the demo", b.origin, 2)
	goodput, _ := b.overload("Bare search, the demo", b.origin, usualLoad)
	b.report.Target("Bare search: goodput", "at least 45%", fmt.Sprintf("%.0f%%", goodput), goodput >= 45)
	b.report.Text("A bare search is so cheap that %dx is %.0f requests a second, where the same server answers at most %.0f that do no work at all, "+
		"on eight busy connections. If a refusal cost no more than one of those, the goodput left would be %.0f%%. It costs more, on "+
		"hundreds of connections, and the generator is near its own limit.",
		usualLoad, usualLoad*b.capacity, most, 100*(most-usualLoad*b.capacity)/(most-b.capacity))
	if err := b.configure(0, false); err != nil {
		return err
	}
	b.overload("Bare search at 2x, unprotected", b.origin, 2)
	return nil
}

func (b *bench) slowSearch() error {
	if err := b.configure(delayMs, true); err != nil {
		return err
	}
	if err := b.calibrate(b.origin); err != nil {
		return err
	}
	b.judge("Slow search, the demo", b.origin)
	b.fairness()
	return nil
}

func (b *bench) overload(name, origin string, load float64) (goodput, p99 float64) {
	var result tally
	b.client.connect(b.ctx, origin, int(load*b.capacity/2))
	b.client.offer(b.ctx, origin, load*b.capacity, runLength, &result)
	goodput, p99 = 100*float64(result.inTime)/runLength.Seconds()/b.capacity, float64(result.p99(settling))/float64(b.unloaded)
	row := []string{name, fmt.Sprintf("%.0f", b.capacity), fmt.Sprintf("%.0f%%", goodput),
		fmt.Sprintf("%.1f", float64(result.p99(0))/float64(b.unloaded)), fmt.Sprintf("%.1f", p99)}
	b.rows = append(b.rows, row)
	b.report.Progress("%s", strings.Join(row, "  "))
	return goodput, p99
}

func (b *bench) judge(name, origin string) {
	goodput, p99 := b.overload(name, origin, usualLoad)
	b.report.Target(name+": goodput", "at least 95%", fmt.Sprintf("%.0f%%", goodput), goodput >= 95)
	b.report.Target(name+": settled p99", "at most 2x", fmt.Sprintf("%.1fx", p99), p99 <= 2)
}

func (b *bench) fairness() {
	b.report.Progress("one client sends 90%%")
	var greedy, rest tally
	var group sync.WaitGroup
	group.Go(func() { b.client.offer(b.ctx, b.origin, 0.9*usualLoad*b.capacity, runLength, &greedy) })
	for i := range byte(others) {
		group.Go(func() { newClient(2+i).offer(b.ctx, b.origin, 0.1*usualLoad*b.capacity/others, runLength, &rest) })
	}
	group.Wait()
	success := 100 * float64(len(rest.answers)) / float64(rest.sent)
	b.report.Target(fmt.Sprintf("One client sends 90%%: success of the other %d", others), "at least 95%",
		fmt.Sprintf("%.1f%% (its own: %.0f%%)", success, 100*float64(len(greedy.answers))/float64(greedy.sent)), success >= 95)
}

func (b *bench) proxies() error {
	if err := b.configure(delayMs, false); err != nil {
		return err
	}
	target, err := url.Parse(b.origin)
	if err != nil {
		return err
	}
	limiter, err := admission.New(admission.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer limiter.Close()
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 1000}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	serve := func(handler http.Handler, use func(origin string)) {
		server := httptest.NewServer(handler)
		defer server.Close()
		use(server.URL)
	}
	serve(limiter.Middleware(proxy), func(origin string) { b.judge("Slow search, Flyball as a proxy", origin) })
	serve(failsafehttp.NewHandler(proxy, peers.Failsafe[*http.Response]()),
		func(origin string) { b.overload("Slow search, failsafe-go as a proxy", origin, usualLoad) })
	serve(failsafehttp.NewHandler(proxy, peers.FailsafeTuned[*http.Response]().Build()),
		func(origin string) { b.overload("Slow search, tuned failsafe-go as a proxy", origin, usualLoad) })
	return nil
}
