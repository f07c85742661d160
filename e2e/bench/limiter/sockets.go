package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/server/admission"
)

const (
	socketRounds, socketRoundLength = 9, 150 * time.Millisecond
	crowd, tableRows                = 32, 1000
)

// load is healthy traffic. Each connection sends its next request when the last has been answered.
type load struct {
	name                string
	connections, routes int
	handler             http.HandlerFunc
}

var (
	page  = template.Must(template.New("").Parse(`<table>{{range .}}<tr><td>{{.}}</td><td><a href="/items/{{.}}">Open</a></td></tr>{{end}}</table>`))
	large = make([]byte, 1<<20)

	loads = []load{
		{"11 bytes, 1 connection", 1, 1, answerSmall},
		{"11 bytes, 500 routes", crowd, 500, answerSmall},
		{"A template of 1,000 rows", crowd, 1, func(w http.ResponseWriter, _ *http.Request) { _ = page.Execute(w, tableRows) }},
		{"1 MiB", crowd, 1, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(large) }},
	}
)

func answerSmall(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ok":true}`) }

// healthyServer measures what a server that is not overloaded loses by installing the middleware.
func healthyServer(ctx context.Context, r *report.Report) error {
	var rows [][]string
	for _, l := range loads {
		r.Progress("over sockets: %s", l.name)
		perSecond, medianUs, err := l.compare(ctx, l.handler,
			flyball(admission.Config{}).Middleware(l.handler), failsafehttp.NewHandler(l.handler, failsafe(roomy)))
		if err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
		row := []string{l.name}
		for i := range perSecond {
			row = append(row, fmt.Sprintf("%.0f / %.1f", stage.Median(perSecond[i]), stage.Median(medianUs[i])))
		}
		var kept, added []float64
		for round := range socketRounds {
			kept = append(kept, perSecond[1][round]/perSecond[0][round])
			added = append(added, medianUs[1][round]-medianUs[0][round])
		}
		share := stage.Median(kept)
		rows = append(rows, append(row, fmt.Sprintf("%.2f / %+.1f", share, stage.Median(added))))
		r.Target("A healthy server's requests a second over the unprotected one's: "+l.name, "at least 0.9", fmt.Sprintf("%.2f", share), share >= 0.9)
	}
	r.Text("What a healthy server loses: requests a second / median µs over loopback, as the median of %d interleaved rounds of %v. "+
		"There are %d connections unless the row says otherwise, and each sends a request when its last is answered. The clients share the "+
		"server's process and CPUs, which flatters the ratio but not the time added on one connection. Flyball has the zero `Config`, and "+
		"failsafe-go's limit is pinned high. The last column compares each round with the unprotected one beside it.", socketRounds, socketRoundLength, crowd)
	r.Table([]string{"Answer", "Unprotected", "Flyball", "failsafe-go", "Flyball's share / added µs"}, rows)
	return nil
}

// compare returns each handler's figures, by round.
func (l load) compare(ctx context.Context, handlers ...http.Handler) (perSecond, medianUs [][]float64, err error) {
	perSecond, medianUs = make([][]float64, len(handlers)), make([][]float64, len(handlers))
	var addrs []string
	for _, handler := range handlers {
		server := httptest.NewServer(handler)
		defer server.Close()
		addrs = append(addrs, server.Listener.Addr().String())
	}
	for round := range socketRounds {
		for turn := range handlers {
			i := (round + turn) % len(handlers)
			began, times := time.Now(), make([][]float64, l.connections)
			var group errgroup.Group
			for c := range times {
				group.Go(func() (err error) {
					times[c], err = l.ask(addrs[i], c, began.Add(socketRoundLength))
					return err
				})
			}
			if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
				return nil, nil, err
			}
			took, all := time.Since(began), slices.Concat(times...)
			perSecond[i], medianUs[i] = append(perSecond[i], float64(len(all))/took.Seconds()), append(medianUs[i], stage.Median(all))
		}
	}
	return perSecond, medianUs, nil
}

// ask returns the µs that each request on one connection took. Any answer but a 200 is an error.
func (l load) ask(addr string, first int, until time.Time) (times []float64, err error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	reader := bufio.NewReader(conn)
	for n := first; len(times) == 0 || time.Now().Before(until); n += l.connections + 1 {
		began := time.Now()
		if _, err := fmt.Fprintf(conn, "GET /api/kind%d/%d HTTP/1.1\r\nHost: bench\r\n\r\n", n%l.routes, n); err != nil {
			return nil, err
		}
		response, err := http.ReadResponse(reader, nil)
		if err != nil {
			return nil, err
		}
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
			return nil, errors.Join(err, errors.New("it was answered "+response.Status))
		}
		times = append(times, float64(time.Since(began))/float64(time.Microsecond))
	}
	return times, nil
}
