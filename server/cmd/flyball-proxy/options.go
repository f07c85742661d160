package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/server/quota/redis"
)

const defaultAddr = "127.0.0.1:8080"

type options struct {
	upstream          *url.URL
	addr, metricsAddr string
	observe           bool
	// keyed is whether clients are told apart: by keyHeader if there is one, and otherwise by address.
	keyed       bool
	keyHeader   string
	trusted     proxies
	quota       admission.Quota
	quotaName   string
	store       *redis.Store
	routeHeader string
	origins     []string
}

// setting is a flag and its environment variable.
type setting struct {
	name, value, help string // value is empty for a switch
	list              bool   // it may be repeated, or hold several values
	set               func(o *options, text string) error
}

// settings are applied in this order.
var settings = []setting{
	{name: "upstream", value: "URL", help: "Required. The service, as http://, https://, or h2c:// for HTTP/2 without TLS. A path is put before each request's",
		set: func(o *options, text string) (err error) { o.upstream, err = parseUpstream(text); return }},
	{name: "addr", value: "HOST:PORT", help: "Where to listen, for HTTP/1.1 and HTTP/2 without TLS; :8080 is every interface. Default: " + defaultAddr,
		set: func(o *options, text string) (err error) { o.addr, err = parseAddr(text); return }},
	{name: "observe", help: "Hold nothing back, and estimate what would have been refused",
		set: func(o *options, text string) (err error) { o.observe, err = parseSwitch(text); return }},
	{name: "client-key", value: "ip|header:NAME", help: "What tells clients apart, for fairness and the quota. Without the field, the address does. Default with --quota: ip",
		set: func(o *options, text string) (err error) {
			o.keyed = true
			o.keyHeader, err = parseClientKey(text)
			return
		}},
	{name: "trusted-proxy", value: "CIDR", list: true, help: "Keep and believe the forwarding fields that these addresses send",
		set: func(o *options, text string) error {
			network, err := parseNetwork(text)
			o.trusted = append(o.trusted, network)
			return err
		}},
	{name: "quota", value: "100/1m", help: "The requests that one client may send at once, and again in each such time. Also 5/s or 10000/day",
		set: func(o *options, text string) (err error) {
			o.keyed = true
			o.quota, err = parseQuota(text)
			return
		}},
	{name: "quota-name", value: "NAME", help: "Keeps this quota apart from other services' in the same Redis",
		set: func(o *options, text string) error { o.quotaName = text; return nil }},
	{name: "redis", value: "URL", help: "Share the quota with other proxies, through Redis or Valkey: redis://:password@host:6379/0, rediss:// or unix:///path",
		set: func(o *options, text string) (err error) {
			if o.quota.Limit == 0 {
				return errors.New("there is no --quota to share")
			}
			o.store, err = redis.Open(withScheme(text, "redis"), o.quotaName)
			o.quota.Store = o.store
			return err
		}},
	{name: "route-header", value: "NAME", help: "A request field that names the route, where the path does not, such as X-Apollo-Operation-Name",
		set: func(o *options, text string) (err error) { o.routeHeader, err = parseFieldName(text); return }},
	{name: "cors", value: "ORIGIN", list: true, help: "Let pages on https://app.example or https://*.app.example call the service, with cookies; * is any origin, without",
		set: func(o *options, text string) error {
			origin, err := parseOrigin(text)
			o.origins = append(o.origins, origin)
			return err
		}},
	{name: "metrics-addr", value: "HOST:PORT", help: "Serve Prometheus metrics here, at /metrics: the limiter's, with name=\"proxy\", and the process's",
		set: func(o *options, text string) (err error) { o.metricsAddr, err = parseAddr(text); return }},
}

func (s setting) variable() string {
	return "FLYBALL_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

func usage() string {
	text := `Usage: flyball-proxy --upstream URL [flags]

Passes requests to one HTTP service, at the load that it can finish.

Example:
  flyball-proxy --upstream http://127.0.0.1:3000 --addr :8080 --quota 100/1m

Flags, and their environment variables. A flag wins over its variable, and an empty value is the default.
`
	for _, s := range settings {
		if s.list {
			s.help += ". Repeat it, or use commas"
		}
		text += fmt.Sprintf("  %-30s%s\n        %s\n", "--"+s.name+" "+s.value, s.variable(), s.help)
	}
	return text
}

// parseOptions reads the flags, and the environment for those that are not given. No error quotes a URL.
func parseOptions(args []string, getenv func(string) string) (options, error) {
	o := options{addr: defaultAddr}
	given, err := parseFlags(args)
	if err != nil {
		return o, err
	}
	for _, s := range settings {
		source, texts := "--"+s.name, given[s.name]
		if texts == nil {
			source, texts = s.variable()+" ("+source+")", []string{getenv(s.variable())}
		}
		if s.list {
			texts = strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), ",", " "))
		} else if len(texts) > 1 {
			return o, fmt.Errorf("%s: it is given more than once", source)
		}
		for _, text := range texts {
			// Docker's env files leave quotes in.
			if text = strings.Trim(text, "\"' \t\r\n"); text != "" {
				if err := s.set(&o, text); err != nil {
					return o, fmt.Errorf("%s: %w", source, err)
				}
			}
		}
	}
	if o.upstream == nil {
		return o, errors.New("--upstream is required, as in --upstream http://127.0.0.1:3000")
	}
	if sameEndpoint(o.addr, o.upstream) {
		return o, fmt.Errorf("--upstream is the proxy's own address: choose another --addr than %s", o.addr)
	}
	return o, nil
}

// parseFlags only collects the values, since package flag would quote a bad one, password and all.
func parseFlags(args []string) (map[string][]string, error) {
	given, last := map[string][]string{}, "flyball-proxy"
	var bare string // a flag that took the next flag for its value
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, s := range settings {
		define := flags.Func
		if s.value == "" {
			define = flags.BoolFunc
		}
		define(s.name, "", func(text string) error {
			if strings.HasPrefix(text, "--") {
				bare = cmp.Or(bare, s.name)
			}
			given[s.name], last = append(given[s.name], text), "--"+s.name
			return nil
		})
	}
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return nil, err
	case bare != "":
		return nil, fmt.Errorf("--%s: flag needs an argument", bare)
	case err != nil:
		problem, name, _ := strings.Cut(err.Error(), ": -")
		return nil, fmt.Errorf("--%s: %s", name[:strings.IndexAny(name+" ", " :=")], problem)
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument after %s: write each as --flag=value", last)
	}
	return given, nil
}

// sameEndpoint reports whether the proxy would plainly be calling itself.
func sameEndpoint(addr string, upstream *url.URL) bool {
	plain := func(host string) string {
		if ip := net.ParseIP(host); host == "" || strings.EqualFold(host, "localhost") || ip.IsUnspecified() {
			return "127.0.0.1"
		}
		return host
	}
	host, port, _ := net.SplitHostPort(addr)
	return plain(host) == plain(upstream.Hostname()) && port == cmp.Or(upstream.Port(), defaultPorts[upstream.Scheme])
}
