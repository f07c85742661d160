package admission

import "net/http"

// Middleware admits or refuses each request to next, and puts its route's level on every response. A page also gets
// the fullest route's level in Server-Timing, where its script can read it before it has made any request.
//
// Put CORS handling outside it, so that refusals can be read cross-origin; see ExposedHeaders.
//
// A request that waits for its client to send or take a body lends out its route's slot, and that time is not latency.
// A stream gives up its slots for good: on Hijack, on flushing text/event-stream, or on running as long again after any
// other flush. A panic, a 429, a 5xx or a cancelled request counts as Permit.Discard does.
//
// The handler's ResponseWriter has every method of net/http's own, and may hold back 2 KiB more until a flush.
func (l *Limiter) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		priority := l.config.Classify(r)
		if priority >= Exempt {
			w.Header()[backpressureField] = []string{levelField(l.controller.fullestLevel())}
			l.controller.setPageLevel(w.Header(), r)
			next.ServeHTTP(w, r)
			return
		}
		in := request{caller: l.callerOf(r, priority)}
		if in.caller.Route != "" {
			in.key = namedRoute(in.caller.Route)
		} else {
			in.key = pathRoute(r.Method, r.URL.Path)
		}
		if l.quota != nil {
			in.quota = l.spendFor(w, r, in.caller.Client)
		}
		var permit Permit
		level, refusal, err := l.controller.acquire(r.Context(), &in, &permit)
		if err != nil {
			// The client may still be listening, if it was a deadline or a half-closed connection that ended the
			// context. Writing nothing would tell it 200.
			refusal = Refusal{Reason: ReasonBudget, RetryAfter: duration(shortestRetry)}
		}
		if refusal.Reason != "" {
			refusal.write(w, r, levelField(level))
			return
		}
		ctx := &requestContext{Context: r.Context(), caller: in.caller, permit: permit}
		ctx.level.raise(level)
		ctx.serve(next, w, r)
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

// spendFor takes a request from its client's quota, or a preflight from the quota for those.
func (l *Limiter) spendFor(w http.ResponseWriter, r *http.Request, client string) balance {
	if isPreflight(r) {
		return l.spendPreflight(r, client)
	}
	left := l.spend(r.Context(), client)
	if !left.spent && len(r.Header["Origin"]) > 0 {
		l.creditPreflights(r, client)
	}
	if !l.config.Observe { // Clients would pace themselves to a quota that was announced.
		l.quota.announce(w.Header(), left)
	}
	return left
}
