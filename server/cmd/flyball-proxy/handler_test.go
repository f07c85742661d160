package main

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var forwarded = []string{
	"Forwarded: for=192.0.2.1", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 192.0.2.2", "X-Forwarded-Host: www.example",
	"X-Forwarded-Proto: https", "X-Forwarded-Port: 443", "X-Real-IP: 192.0.2.1", "X_Forwarded_For: 192.0.2.1",
}

func TestForwardingFieldsAreKeptOnlyFromATrustedProxy(t *testing.T) {
	g := start(t, "--trusted-proxy 10.0.0.0/8", serveFields)
	for range 2 {
		_, seen := g.ask("GET /", append(forwarded, "Connection: X-Forwarded-For")...)
		assert.Equal(t, "X-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Host: shop.example\r\nX-Forwarded-Proto: http\r\n", seen)
	}
	assert.Equal(t, 1, strings.Count(g.logged(), "--trusted-proxy"))

	_, seen := start(t, "--trusted-proxy 127.0.0.1", serveFields).ask("GET /", forwarded...)
	assert.Equal(t, []string{
		"Forwarded: for=192.0.2.1", "X-Forwarded-For: 192.0.2.1, 192.0.2.2, 127.0.0.1", "X-Forwarded-Host: www.example",
		"X-Forwarded-Port: 443", "X-Forwarded-Proto: https", "X-Real-Ip: 192.0.2.1", "X_forwarded_for: 192.0.2.1", "",
	}, strings.Split(seen, "\r\n"))
}

func TestTheClientIsTheLastHopThatIsNotTrusted(t *testing.T) {
	trusted := proxies{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("fe80::/10")}
	for chain, want := range map[string]string{
		"192.0.2.9, 192.0.2.1":            "192.0.2.1",
		"192.0.2.9,192.0.2.1 ,\t10.0.0.2": "192.0.2.1",
		"192.0.2.1:5000, ::ffff:10.0.0.2": "192.0.2.1",
		"[2001:DB8::1]:443, fe80::1%eth0": "2001:db8::1",
		"[2001:db8::1]":                   "2001:db8::1",
		"10.0.0.3, 10.0.0.2":              "10.0.0.3",
		"192.0.2.9, unknown, 10.0.0.2":    "10.0.0.2",
		",":                               "10.0.0.1",
	} {
		assert.Equal(t, want, trusted.client(netip.MustParseAddr("10.0.0.1"), chain).String(), chain)
	}
}

func TestWhoSharesAQuota(t *testing.T) {
	huge := strings.Repeat("a", 60_000)
	for _, row := range []struct {
		flags, first, second string
		shared               bool
	}{
		{"", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 192.0.2.2", true},
		{"--trusted-proxy 127.0.0.0/8", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 192.0.2.2", false},
		{"--trusted-proxy 127.0.0.0/8", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 192.0.2.2, 192.0.2.1", true},
		{"--trusted-proxy 127.0.0.0/8", "X-Forwarded-For: 2001:db8::1", "X-Forwarded-For: 2001:db8::2", true},
		{"--trusted-proxy 127.0.0.0/8", "X-Forwarded-For: 2001:db8::1", "X-Forwarded-For: 2001:db8:1::1", false},
		{"--client-key header:X-Real-IP", "X-Real-IP: 192.0.2.1", "X-Real-IP: 192.0.2.2", true},
		{"--client-key header:api-key", "Api-Key: a", "API-KEY:  a ", true},
		{"--client-key header:api-key", "Api-Key: " + huge + "a", "Api-Key: " + huge + "b", false},
		{"--client-key header:api-key", "Api-Key:", "Other: a", true},
		{"--client-key header:api-key", "Api-Key: 127.0.0.1", "Other: a", false},
		{"--client-key header:api-key --trusted-proxy 127.0.0.1", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 192.0.2.2", false},
		{"--client-key header:host --trusted-proxy 127.0.0.1", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 192.0.2.2", true},
		{"--observe", "Other: a", "Other: a", false},
	} {
		g := start(t, "--quota 1/1h "+row.flags, serveNothing)
		require.Equal(t, http.StatusOK, g.status(row.first))
		assert.Equal(t, row.shared, g.status(row.second) == http.StatusTooManyRequests, "%.100v", row)
	}
}

func TestAFieldNamesTheRoute(t *testing.T) {
	g := start(t, "--route-header x-operation", serveNothing)
	for range 60 {
		g.status("X-Operation: Search")
		g.status()
	}
	var names []string
	for _, route := range g.limiter.Stats().Routes {
		names = append(names, route.Route)
	}
	assert.Subset(t, names, []string{"Search", "GET /"})
}

func TestHeadersAreBounded(t *testing.T) {
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, start(t, "", serveNothing).status("Cookie: "+strings.Repeat("a", 70_000)))
}

func TestCORSCoversRefusalsAndLeavesOtherOriginsToTheService(t *testing.T) {
	g := start(t, "--cors https://app.example --quota 2/1h", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Expose-Headers", "Link")
	})
	const app, other = "https://app.example", "https://other.example"
	ask := func(line, origin string, wantStatus int, fields ...string) http.Header {
		response, _ := g.ask(line, append(fields, "Origin: "+origin)...)
		assert.Equal(t, wantStatus, response.StatusCode)
		assert.Equal(t, []string{origin}, response.Header.Values("Access-Control-Allow-Origin"))
		assert.Equal(t, []string{"true"}, response.Header.Values("Access-Control-Allow-Credentials"))
		return response.Header
	}
	exposed := func(header http.Header) string {
		return strings.Join(header.Values("Access-Control-Expose-Headers"), ", ")
	}
	assert.Regexp(t, "^Link, Backpressure, .*Date$", exposed(ask("GET /", app, http.StatusOK)))
	assert.Equal(t, "Link", exposed(ask("GET /", other, http.StatusOK)))
	assert.Contains(t, exposed(ask("GET /", app, http.StatusTooManyRequests)), "Retry-After")

	allowed := ask("OPTIONS /", app, http.StatusNoContent, "Access-Control-Request-Method: PATCH", "Access-Control-Request-Headers: idempotency-key")
	assert.Equal(t, "idempotency-key", allowed.Get("Access-Control-Allow-Headers"))
	ask("OPTIONS /", other, http.StatusOK, "Access-Control-Request-Method: PATCH")
	ask("OPTIONS /", app, http.StatusOK, "Access-Control-Request-Method: PROPFIND")
}

func TestCORSOpensNothingThatWasNotNamed(t *testing.T) {
	response, _ := start(t, "--cors https://*.app.example", serveNothing).ask("GET /", "Origin: https://notapp.example")
	assert.Empty(t, response.Header.Get("Access-Control-Allow-Origin"))
	response, _ = start(t, "--cors *", serveNothing).ask("GET /", "Origin: https://notapp.example")
	assert.Empty(t, response.Header.Get("Access-Control-Allow-Credentials"))
}
