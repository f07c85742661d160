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

// preflights bounds the CORS preflights that reach a handler under a quota. Anyone can forge one, so they cannot be
// exempt; but a browser reports a refused one as a network error, so real ones must never run out. What tells them
// apart is that a real one is followed by its request.
type preflights struct{ *quotas }

func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

func newPreflights(quota Quota) (preflights, error) {
	limit := preflightFactor*quota.Limit + preflightBurst
	window := time.Duration(float64(quota.Window) / float64(preflightFactor*quota.Limit) * float64(limit))
	q, err := newQuotas(Quota{Limit: limit, Window: window})
	return preflights{q}, err
}

// spend goes by the address when there is no key, as a browser sends no credentials with a preflight.
func (p preflights) spend(r *http.Request, client string) allowance {
	return p.quotas.spend(cmp.Or(client, RemoteIP(r)))
}

func (p preflights) credit(r *http.Request, client string) {
	if !p.quotas.credit(client, preflightCredit, mostCredit) {
		p.quotas.credit(RemoteIP(r), preflightCredit, mostCredit)
	}
}
