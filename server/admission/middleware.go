package admission

import "net/http"

// Middleware admits or refuses each request to next, and puts its route's level on every response. A page also gets
// the fullest route's level in Server-Timing, where its script can read it before it has made any request.
//
// Put CORS handling outside it, so that refusals can be read cross-origin; see ExposedHeaders. Time spent waiting for
// the client to send or to take a body is not latency, and a stream holds no slot.
func (l *Limiter) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		priority := l.config.Classify(r)
		if priority >= Exempt {
			w.Header()[backpressureField] = []string{levelFields[hundredths(l.core.level())]}
			l.core.tellPage(w.Header(), r)
			next.ServeHTTP(w, r)
			return
		}
		var permit Permit
		caller := l.callerOf(r, priority)
		level, refusal := l.admit(w, r, caller, &permit)
		if refusal.reason != "" {
			refusal.write(w, r, "", levelFields[hundredths(level)])
			return
		}
		x := &exchange{Context: r.Context(), caller: caller, permit: permit}
		x.level.Store(hundredths(level))
		x.serve(next, w, r)
	})
}

func (l *Limiter) callerOf(r *http.Request, priority Priority) Caller {
	caller := Caller{Priority: priority}
	if l.config.ClientKey != nil {
		caller.Client = l.config.ClientKey(r)
	}
	if l.config.Route != nil {
		caller.Route = l.config.Route(r)
	}
	for _, field := range r.Header[backpressureField] {
		caller.readBackpressure(field)
	}
	return caller
}

func (l *Limiter) admit(w http.ResponseWriter, r *http.Request, caller Caller, permit *Permit) (float64, verdict) {
	var key routeKey
	if caller.Route != "" {
		key = namedRoute(caller.Route)
	} else {
		key = pathRoute(r.Method, r.URL.Path)
	}
	if l.quotas != nil {
		if allowance := l.spendFor(w, r, caller.Client); !allowance.granted {
			if level, refusal := l.core.overQuota(key, allowance); refusal.reason != "" {
				return level, refusal
			}
		}
	}
	level, refusal, err := l.core.acquire(r.Context(), caller, key, permit)
	if err != nil {
		// The client may still be listening, if it was a deadline or a half-closed connection that ended the
		// context. Writing nothing would tell it 200.
		refusal = verdict{ReasonBudget, shortestRetry}
	}
	return level, refusal
}

// spendFor takes a request from its client's quota, or a preflight from the allowance for those.
func (l *Limiter) spendFor(w http.ResponseWriter, r *http.Request, client string) allowance {
	if isPreflight(r) {
		return l.preflights.spend(r, client)
	}
	allowance := l.spend(r.Context(), client)
	if allowance.granted && len(r.Header["Origin"]) > 0 {
		l.preflights.credit(r, client)
	}
	if !l.config.Observe { // Clients would pace themselves to a quota that was announced.
		l.quotas.announce(w.Header(), allowance)
	}
	return allowance
}
