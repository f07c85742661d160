package admission

import (
	"cmp"
	"net/http"
	"time"
)

const (
	// Preflights have a quota of their own: twice the real one, and enough more for a page's first requests.
	preflightFactor, preflightBurst = 2, 30
	// Each cross-origin request that its quota allows earns this many more, which are kept up to mostCredit.
	preflightCredit, mostCredit = 2, 10_000
)

// newPreflightQuota bounds the CORS preflights that reach a handler under a quota. Anyone can forge one, so they cannot
// be exempt; but a browser reports a refused one as a network error, so real ones must never run out. What tells them
// apart is that a real one is followed by its request. This quota is never shared among processes.
func newPreflightQuota(quota Quota) *localQuota {
	limit := preflightFactor*quota.Limit + preflightBurst
	window := time.Duration(float64(quota.Window) / float64(preflightFactor*quota.Limit) * float64(limit))
	return newLocalQuota(Quota{Limit: limit, Window: window})
}

func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

// spendPreflight goes by the address when there is no key, as a browser sends no credentials with a preflight.
func (l *Limiter) spendPreflight(r *http.Request, client string) balance {
	return l.preflights.spend(cmp.Or(client, RemoteIP(r)))
}

func (l *Limiter) creditPreflights(r *http.Request, client string) {
	if !l.preflights.credit(client, preflightCredit, mostCredit) {
		l.preflights.credit(RemoteIP(r), preflightCredit, mostCredit)
	}
}
