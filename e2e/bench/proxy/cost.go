package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/internal/fleet"
)

const (
	rounds, crowd = 5, 32
	largeKiB      = 256
	generous      = "1000000000/1m"
)

type contender struct {
	name  string
	start func() (*fleet.Process, error)
	url   string
	// By load, and then by round.
	perSecond, medianMs [len(loads)][]float64
}

var loads = [...]struct {
	path        string
	connections int
}{{"/small", 1}, {"/small", crowd}, {"/large", crowd}}

var wrkResult = regexp.MustCompile(`(?s)\n +50%\s+(\S+).*Requests/sec:\s+(\S+)`)

// wrk loads a URL for a second. Any answer but a 200 is an error.
func wrk(ctx context.Context, url string, connections int) (perSecond, medianMs float64, err error) {
	output, err := stage.Pipe(exec.CommandContext(ctx, "wrk", "-t1", "-d1s", "--latency", "-c", strconv.Itoa(connections), url), nil)
	if err != nil {
		return 0, 0, err
	}
	result := wrkResult.FindStringSubmatch(string(output))
	if result == nil || strings.Contains(string(output), "Non-2xx") || strings.Contains(string(output), "Socket errors") {
		return 0, 0, fmt.Errorf("wrk: %s", output)
	}
	median, err := time.ParseDuration(result[1])
	if err == nil {
		perSecond, err = strconv.ParseFloat(result[2], 64)
	}
	return perSecond, 1000 * median.Seconds(), err
}

func (b *bench) cost(ctx context.Context) error {
	if err := os.WriteFile(filepath.Join(b.dir, "large"), make([]byte, largeKiB<<10), 0o600); err != nil {
		return err
	}
	service, err := b.startNginx(ctx, "sendfile on;", `root .; location /small { default_type application/json; return 200 '{"ok":true}'; }`)
	if err != nil {
		return err
	}
	defer service.Kill()
	store, err := fleet.Redis(ctx, b.dir)
	if err != nil {
		return err
	}
	defer store.Kill()
	proxy := func(flags ...string) func() (*fleet.Process, error) {
		return func() (*fleet.Process, error) { return fleet.Proxy(ctx, service.URL, flags...) }
	}
	contenders := []*contender{
		{name: "flyball-proxy", start: proxy()},
		{name: "Bare `ReverseProxy`", start: func() (*fleet.Process, error) { return startBare(ctx, service.URL, false) }},
		{name: "The same, with a buffer pool", start: func() (*fleet.Process, error) { return startBare(ctx, service.URL, true) }},
		{name: "nginx", start: func() (*fleet.Process, error) {
			return b.startNginx(ctx, fmt.Sprintf(nginxUpstream, strings.TrimPrefix(service.URL, "http://")), nginxProxy)
		}},
		{name: "flyball-proxy, with a quota", start: proxy("--quota", generous)},
		{name: "flyball-proxy, with a quota in Redis", start: proxy("--quota", generous, "--redis", store.URL)},
	}
	for _, c := range contenders {
		p, err := c.start()
		if err != nil {
			return err
		}
		defer p.Kill()
		c.url = p.URL
	}
	for round := range rounds {
		b.Progress("cost, round %d of %d", round+1, rounds)
		for i, load := range loads {
			for turn := range contenders {
				c := contenders[(turn+round)%len(contenders)]
				perSecond, medianMs, err := wrk(ctx, c.url+load.path, load.connections)
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				c.perSecond[i], c.medianMs[i] = append(c.perSecond[i], perSecond), append(c.medianMs[i], medianMs)
			}
		}
	}
	b.reportCost(contenders)
	return nil
}

func (b *bench) reportCost(contenders []*contender) {
	var rows [][]string
	for _, c := range contenders {
		row := []string{c.name}
		for i := range loads {
			row = append(row, fmt.Sprintf("%.0f / %.3f", stage.Median(c.perSecond[i]), stage.Median(c.medianMs[i])))
		}
		rows = append(rows, row)
	}
	b.Text("Requests a second / median ms through each proxy, from wrk to an nginx that answers at once: the median of %d interleaved rounds of a second. "+
		"All of them share the machine's CPUs. Every proxy keeps its connections to the upstream, nginx is one process, and Redis is on a Unix socket. "+
		"The targets are held against the faster bare proxy, the one with a buffer pool. flyball-proxy pays for admission with larger buffers and 8 MiB of "+
		"ballast for the collector, which would speed a bare proxy up too.", rounds)
	b.Table([]string{"Proxy", "11 bytes, 1 connection", fmt.Sprintf("11 bytes, %d connections", crowd), fmt.Sprintf("%d KiB, %d connections", largeKiB, crowd)}, rows)

	ours, peer := contenders[0], contenders[2]
	for i, name := range []string{"small", "large"} {
		ratio := stage.Median(ours.perSecond[i+1]) / stage.Median(peer.perSecond[i+1])
		b.Target("Requests a second over the bare proxy's, "+name+" answers", "at least 0.9", fmt.Sprintf("%.2f", ratio), ratio >= 0.9)
	}
	for i := range 2 {
		more := stage.Median(ours.medianMs[i]) - stage.Median(peer.medianMs[i])
		b.Target(fmt.Sprintf("Median over the bare proxy's, %d at once", loads[i].connections), "at most 0.2 ms more", fmt.Sprintf("%+.3f ms", more), more <= 0.2)
	}
}
