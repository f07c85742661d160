package admission

import "net/http"

// Middleware admits or refuses each request to next, and puts the level on every response.
//
// Put CORS handling outside it, so that refusals can be read cross-origin; see ExposedHeaders. A request that
// panics, is cancelled, hijacks its connection or streams is no latency sample, and a stream holds no slot.
func (l *Limiter) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller := l.callerOf(r)
		if caller.Priority >= Exempt {
			l.gate.lock()
			level := l.gate.level.value
			l.gate.mu.Unlock()
			w.Header()[backpressureField] = []string{levelFields[hundredths(level)]}
			next.ServeHTTP(w, r)
			return
		}
		var permit Permit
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

func (l *Limiter) callerOf(r *http.Request) Caller {
	if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
		return Caller{Priority: Exempt}
	}
	caller := Caller{Priority: l.config.Classify(r)}
	if caller.Priority >= Exempt {
		return caller
	}
	if l.config.ClientKey != nil {
		caller.Client = l.config.ClientKey(r)
	}
	for _, field := range r.Header[backpressureField] {
		caller.readBackpressure(field)
	}
	return caller
}

func (l *Limiter) admit(w http.ResponseWriter, r *http.Request, caller Caller, permit *Permit) (float64, verdict) {
	if l.quotas != nil {
		allowance := l.quotas.spend(caller.Client)
		l.quotas.announce(w.Header(), allowance)
		if !allowance.granted {
			return l.overQuota(allowance)
		}
	}
	level, refusal, err := l.gate.acquire(r.Context(), caller, permit)
	if err != nil {
		// The client may still be listening, if it was a deadline or a half-closed connection that ended the
		// context. Writing nothing would tell it 200.
		refusal = verdict{ReasonBudget, shortestRetry}
	}
	return level, refusal
}
