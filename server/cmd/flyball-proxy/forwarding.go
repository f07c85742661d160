package main

import (
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

const forwardedFor = "X-Forwarded-For"

// proxies are the peers whose forwarding fields are believed.
type proxies []netip.Prefix

func (p proxies) has(addr netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(addr) })
}

// client follows the chain back to the first hop that is not trusted. Whatever is before that, the client wrote.
func (p proxies) client(peer netip.Addr, chain string) netip.Addr {
	for p.has(peer) {
		comma := strings.LastIndexByte(chain, ',')
		hop := parseHop(strings.TrimSpace(chain[comma+1:]))
		if !hop.IsValid() {
			break
		}
		peer, chain = hop, chain[:max(comma, 0)]
	}
	return peer
}

// parseHop reads an address, with or without a port.
func parseHop(text string) netip.Addr {
	hop, err := netip.ParseAddrPort(text)
	addr := hop.Addr()
	if err != nil {
		addr, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return addr.Unmap().WithZone("")
}

// isForwarding also matches underscores, which CGI, WSGI and Rack read as hyphens.
func isForwarding(name string) bool {
	if name[0] != 'X' && name[0] != 'F' {
		return false
	}
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	return name == "forwarded" || name == "x-real-ip" || strings.HasPrefix(name, "x-forwarded")
}

// withForwarding gives a request the forwarding fields that the service is to see, and its client's RemoteAddr.
func withForwarding(trusted proxies, logger *slog.Logger, next http.Handler) http.Handler {
	var warning sync.Once
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer := parseHop(r.RemoteAddr)
		if !trusted.has(peer) {
			for name := range r.Header {
				if isForwarding(name) {
					delete(r.Header, name)
					warning.Do(func() {
						logger.Warn("proxy: dropping forwarding fields; if this peer is your own proxy, name it in --trusted-proxy", "peer", peer)
					})
				}
			}
		}
		chain := strings.Join(r.Header[forwardedFor], ", ")
		if chain != "" {
			r.RemoteAddr = netip.AddrPortFrom(trusted.client(peer, chain), 0).String()
			chain += ", "
		}
		r.Header[forwardedFor] = []string{chain + peer.String()}
		if r.Header["X-Forwarded-Host"] == nil {
			r.Header["X-Forwarded-Host"] = []string{r.Host}
		}
		if r.Header["X-Forwarded-Proto"] == nil {
			r.Header["X-Forwarded-Proto"] = []string{"http"}
		}
		next.ServeHTTP(w, r)
	})
}
