package admission

import (
	"net/http"
	"net/netip"
	"time"
)

// Priority decides who is refused first.
type Priority int8

// The priorities, lowest first. The zero value is Normal.
const (
	Low Priority = iota - 1
	Normal
	High
	// Exempt requests are never queued or refused, even after Close. They take no slot and are no latency sample.
	Exempt
)

// Caller describes one request to AcquireFor.
type Caller struct {
	Priority Priority
	// Client is the key for fairness and for the quota.
	Client string
	// Route names the kind of work. Each kind is judged and held back by itself.
	Route string
	// Budget is how long the caller will still wait for the result, where its context has no deadline to say so.
	// Zero is no limit.
	Budget time.Duration
}

// DefaultClassify exempts GET and HEAD of the usual health and metrics paths (/health, /healthz, /livez, /readyz
// and /metrics). Everything else is Normal.
func DefaultClassify(r *http.Request) Priority {
	switch r.URL.Path {
	case "/health", "/healthz", "/livez", "/readyz", "/metrics":
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			return Exempt
		}
	}
	return Normal
}

// RemoteIP is a Config.ClientKey for a server that clients reach directly: the connection's IPv4 address, or its
// IPv6 /64, since one host holds a whole /64. It reads no header, as any client can write X-Forwarded-For.
func RemoteIP(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return r.RemoteAddr
	}
	addr := peer.Addr().Unmap()
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return addr.String()
}
