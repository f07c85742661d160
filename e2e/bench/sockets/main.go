// Command sockets overloads the demo's search over loopback.
package main

import (
	"context"
	"errors"
	"fmt"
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
	runLength = 6 * time.Second
	calibrate = 2500 * time.Millisecond
	delayMs   = 20
	others    = 9
)

var (
	names = strings.Split("lon,sao paulo,new y,tromso,ber,mumbai,san f,kyo,cairo,st p", ",")
	// Each of these intersects several one-letter prefixes, which is the most work that a search can be.
	dear = strings.Split("s a n m,l a d e,b e r s,s t p m,m a r d,c a s t,p o r s,d e l m", ",")
)

func main() { report.Main("sockets", "Admission over sockets", run) }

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
	r.Text("The demo's SQLite search, in a process of its own on one CPU, gets Poisson arrivals at %dx its capacity for %v, with a %v "+
		"deadline. Capacity (eight callers in a closed loop) and unloaded p99 (at 0.3x) are measured just before. *Slow queries* hold one of "+
		"four connections for %d ms on average, as a remote database would; *CPU-bound* are the dearest real queries with nothing added, so "+
		"each refusal takes CPU from them. The proxies start cold, in front of the demo with its own admission off.", load, runLength, deadline, delayMs)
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
	b := &bench{ctx: ctx, report: r, origin: demo.URL}

	if err := b.calibrate(0, dear); err != nil {
		return err
	}
	b.judge("CPU-bound, the demo", b.origin)
	if err := b.calibrate(delayMs, names); err != nil {
		return err
	}
	b.judge("Slow queries, the demo", b.origin)
	b.fairness()
	if err := b.proxies(); err != nil {
		return err
	}
	r.Table([]string{"Search and protection", "Capacity a second", "Goodput", "p99", "Over unloaded"}, b.rows)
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

func (b *bench) calibrate(delayMs int, queries []string) error {
	b.report.Progress("capacity with %d ms added", delayMs)
	if err := b.configure(delayMs, true); err != nil {
		return err
	}
	b.client = newClient(1, queries)
	if b.capacity = b.client.capacity(b.ctx, b.origin, calibrate); b.capacity == 0 {
		return errors.New("the demo answered no search")
	}
	var light tally
	b.client.offer(b.ctx, b.origin, 0.3*b.capacity, calibrate, &light)
	b.unloaded = light.p99()
	return nil
}

func (b *bench) overload(name, origin string) (goodput, p99 float64) {
	var result tally
	b.client.offer(b.ctx, origin, load*b.capacity, runLength, &result)
	b.client.http.CloseIdleConnections()
	goodput, p99 = 100*float64(result.inTime)/runLength.Seconds()/b.capacity, float64(result.p99())/float64(b.unloaded)
	b.rows = append(b.rows, []string{name, fmt.Sprintf("%.0f", b.capacity), fmt.Sprintf("%.0f%%", goodput),
		fmt.Sprintf("%.0f ms", result.p99().Seconds()*1000), fmt.Sprintf("%.1f", p99)})
	b.report.Progress("%v", b.rows[len(b.rows)-1])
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
		group.Go(func() { newClient(2+i, names).offer(b.ctx, b.origin, 0.1*load*b.capacity/others, runLength, &rest) })
	}
	group.Wait()
	success := 100 * float64(len(rest.latencies)) / float64(rest.sent)
	b.report.Target(fmt.Sprintf("One client sends 90%%: success of the other %d", others), "at least 95%",
		fmt.Sprintf("%.1f%% (its own: %.0f%%)", success, 100*float64(len(greedy.latencies))/float64(greedy.sent)), success >= 95)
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
	serve(limiter.Middleware(proxy), func(origin string) { b.judge("Slow queries, Flyball as a proxy", origin) })
	serve(failsafehttp.NewHandler(proxy, peers.Failsafe[*http.Response]()),
		func(origin string) { b.overload("Slow queries, failsafe-go as a proxy", origin) })
	serve(failsafehttp.NewHandler(proxy, peers.FailsafeTuned[*http.Response]().Build()),
		func(origin string) { b.overload("Slow queries, tuned failsafe-go as a proxy", origin) })
	return nil
}
