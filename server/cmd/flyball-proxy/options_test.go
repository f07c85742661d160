package main

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

func TestFlagsAndVariablesAsPeopleWriteThem(t *testing.T) {
	variables := map[string]string{
		"FLYBALL_UPSTREAM": ` "LOCALHOST:3000/" `, "FLYBALL_ADDR": "[::]:80\r", "FLYBALL_OBSERVE": "Yes", "FLYBALL_CLIENT_KEY": "Header: x-api-key",
		"FLYBALL_TRUSTED_PROXY": "10.1.2.3/8, [::1] 192.0.2.1,", "FLYBALL_QUOTA": "5/s", "FLYBALL_REDIS": "", "FLYBALL_ROUTE_HEADER": "x-op",
		"FLYBALL_CORS": "HTTPS://App.Example:443/,capacitor://localhost", "FLYBALL_METRICS_ADDR": ":9090",
	}
	getenv := func(name string) string { return variables[name] }
	o, err := parseOptions(nil, getenv)
	require.NoError(t, err)
	assert.Equal(t, "http://LOCALHOST:3000/ [::]:80 :9090 true X-Api-Key [10.1.2.3/8 ::1/128 192.0.2.1/32] X-Op [https://app.example capacitor://localhost]",
		fmt.Sprintf("%v %v %v %v %v %v %v %v", o.upstream, o.addr, o.metricsAddr, o.observe, o.keyHeader, o.trusted, o.routeHeader, o.origins))

	o, err = parseOptions(strings.Fields("-upstream=HTTPS://a.example --observe=false --client-key IP --cors * --cors http://b.example --quota="), getenv)
	require.NoError(t, err)
	assert.Equal(t, "https://a.example", o.upstream.String())
	assert.False(t, o.observe)
	assert.Empty(t, o.keyHeader)
	assert.Equal(t, []string{"*", "http://b.example"}, o.origins)
	assert.Zero(t, o.quota)
}

func TestQuotasAsPeopleWriteThem(t *testing.T) {
	for window, texts := range map[time.Duration][]string{
		time.Second:            {"1000/s", "1000r/s", "1,000 per second", "1_000/1sec"},
		time.Minute:            {"1000/1m", "1000/M", "1000 / min", "1000/60s", "1000 requests per 60 Seconds"},
		90 * time.Minute:       {"1000/1h30m", "1000/1.5 hours"},
		24 * time.Hour:         {"1000/day", "1000/1d"},
		500 * time.Millisecond: {"1000/500ms"},
	} {
		for _, text := range texts {
			quota, err := parseQuota(text)
			require.NoError(t, err, text)
			assert.Equal(t, admission.Quota{Limit: 1000, Window: window}, quota, text)
		}
	}
	for _, text := range []string{"100", "100/60", "0/1m", "-1/1m", "1.5/s", "1,5/s", "1/0s", "1/-1s", "1/ms", "1/1us", "1/month", "1/999999999d", "9999999999/s"} {
		_, err := parseQuota(text)
		assert.Error(t, err, text)
	}
}

func TestABadFlagNamesItselfAndNoPassword(t *testing.T) {
	const secret = "redis://:hunter2@127.0.0.1"
	for args, want := range map[string]string{
		"--upstream=":                          "--upstream is required",
		"--upstream 3000":                      "--upstream: want",
		"--upstream ftp://a":                   "--upstream: want",
		"--upstream a:99999":                   "--upstream: want",
		"--upstream http://me:hunter2@a":       "--upstream: the URL cannot have a user",
		"--upstream localhost:8080":            "--upstream is the proxy's own address",
		"--upstream 127.0.0.1 --addr :80":      "--upstream is the proxy's own address",
		"--addr 8080":                          "--addr: want HOST:PORT",
		"--addr :1 --addr :2":                  "--addr: it is given more than once",
		"--metrics-addr " + secret:             "--metrics-addr: want",
		"--observe=maybe":                      "--observe: want true or false",
		"--observe false":                      "after --observe",
		"--client-key cookie":                  "--client-key: want",
		"--client-key header:":                 "--client-key: want",
		"--route-header a:b":                   "--route-header: want",
		"--trusted-proxy 10.0.0.0/33":          "--trusted-proxy: want",
		"--trusted-proxy ::ffff:10.0.0.0/104":  "--trusted-proxy: want",
		"--cors app.example":                   "--cors: want",
		"--cors localhost:5173":                "--cors: want",
		"--cors https://app.example/a":         "--cors: want",
		"--cors https://*":                     "--cors: want",
		"--cors https://*app.example":          "--cors: want",
		"--quota":                              "--quota: flag needs an argument",
		"--quota --redis " + secret:            "--quota: flag needs an argument",
		"--quota 1/s " + secret:                "after --quota",
		"--reddis=" + secret:                   "--reddis: flag provided but not defined",
		"---redis=" + secret:                   "--redis: bad flag syntax",
		"--redis " + secret:                    "--redis: there is no --quota",
		"--quota 1/s --redis " + secret + "x%": "--redis: ",
		"--quota 1/s --redis :hunter2/x@a":     "--redis: ",
		"--quota 1/s --redis hunter2#x@a":      "--redis: ",
	} {
		_, err := parseOptions(strings.Fields(args), func(name string) string { return map[string]string{"FLYBALL_UPSTREAM": "a"}[name] })
		require.ErrorContains(t, err, want, args)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err := parseOptions(nil, func(string) string { return "a" })
	assert.ErrorContains(t, err, "FLYBALL_ADDR (--addr): want")
}

func TestTheExampleInTheHelpWorks(t *testing.T) {
	_, err := parseOptions([]string{"--help"}, noEnvironment)
	require.ErrorIs(t, err, flag.ErrHelp)
	_, example, _ := strings.Cut(usage(), "Example:\n  flyball-proxy ")
	example, _, _ = strings.Cut(example, "\n")
	_, err = parseOptions(strings.Fields(example), noEnvironment)
	assert.NoError(t, err)
}
