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
	load      = 3
	runLength = 5 * time.Second
	calibrate = 1500 * time.Millisecond
	delayMs   = 20
	others    = 9
)

var names = strings.Split("lon,sao paulo,new y,tromso,ber,mumbai,san f,kyo,cairo,st p,s a n m,l a d e", ",")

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
		"(eight callers in a closed loop) and unloaded p99 (at 0.3x) are measured just before. So short a run has few requests to spread its "+
		"onset over, so the p99 target is judged after the first second. *Slow search* is the demo's SQLite search holding one of its four "+
		"connections for %d ms on average, as with a remote database; the proxies start cold, in front of it with its own admission off. "+
		"*Bare search* has nothing added. The *computing handler* hashes for a few milliseconds and never blocks.",
		load, runLength, deadline, delayMs)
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
	r.Table([]string{"Work and protection", "Capacity a second", "Goodput", "p99 over unloaded", "The same after 1 s"}, b.rows)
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

func (b *bench) search(name string, delayMs int) error {
	if err := b.configure(delayMs, true); err != nil {
		return err
	}
	if err := b.calibrate(b.origin); err != nil {
		return err
	}
	b.judge(name, b.origin)
	return nil
}

func (b *bench) bareSearch() error {
	trivial := newClient(1)
	trivial.path = "/healthz?q="
	most := trivial.capacity(b.ctx, b.origin, calibrate)
	if err := b.search("Bare search, the demo", 0); err != nil {
		return err
	}
	b.report.Text("A bare search is so cheap that %dx is %.0f requests a second, where the same server answers at most %.0f that do no work at all, "+
		"on eight busy connections. On thousands, reading and refusing takes most of the CPU, and the server falls behind. "+
		"Load of that kind has to be held back before it arrives: by the clients, or by a proxy on other CPUs.", load, load*b.capacity, most)
	return nil
}

func (b *bench) slowSearch() error {
	defer b.fairness()
	return b.search("Slow search, the demo", delayMs)
}

func (b *bench) overload(name, origin string) (goodput, p99 float64) {
	var result tally
	b.client.connect(b.ctx, origin, min(int(load*b.capacity/2), 4000))
	b.client.offer(b.ctx, origin, load*b.capacity, runLength, &result)
	goodput, p99 = 100*float64(result.inTime)/runLength.Seconds()/b.capacity, float64(result.p99(time.Second))/float64(b.unloaded)
	row := []string{name, fmt.Sprintf("%.0f", b.capacity), fmt.Sprintf("%.0f%%", goodput),
		fmt.Sprintf("%.1f", float64(result.p99(0))/float64(b.unloaded)), fmt.Sprintf("%.1f", p99)}
	b.rows = append(b.rows, row)
	b.report.Progress("%s", strings.Join(row, "  "))
	return goodput, p99
}

func (b *bench) judge(name, origin string) {
	goodput, p99 := b.overload(name, origin)
	b.report.Target(name+": goodput", "at least 95%", fmt.Sprintf("%.0f%%", goodput), goodput >= 95)
	b.report.Target(name+": p99", "at most 2x", fmt.Sprintf("%.1fx", p99), p99 <= 2)
}

func (b *bench) fairness() {
	b.report.Progress("one client sends 90%%")
	var greedy, rest tally
	var group sync.WaitGroup
	group.Go(func() { b.client.offer(b.ctx, b.origin, 0.9*load*b.capacity, runLength, &greedy) })
	for i := range byte(others) {
		group.Go(func() { newClient(2+i).offer(b.ctx, b.origin, 0.1*load*b.capacity/others, runLength, &rest) })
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
		func(origin string) { b.overload("Slow search, failsafe-go as a proxy", origin) })
	serve(failsafehttp.NewHandler(proxy, peers.FailsafeTuned[*http.Response]().Build()),
		func(origin string) { b.overload("Slow search, tuned failsafe-go as a proxy", origin) })
	return nil
}
