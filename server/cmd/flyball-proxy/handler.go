package main

import (
	"log/slog"
	"net/http"

	"github.com/flyball/flyball/server/admission"
)

// newHandler lays out a request's way, from the service outwards.
func newHandler(o options, limiter *admission.Limiter, logger *slog.Logger) http.Handler {
	service := newUpstream(o.upstream, logger)
	handler := limiter.Middleware(service)
	handler = service.outage.guard(handler)
	handler = withCORS(o.origins, handler)
	return withForwarding(o.trusted, logger, handler)
}

func admissionConfig(o options, logger *slog.Logger) admission.Config {
	config := admission.Config{Observe: o.observe, Quota: o.quota, Logger: logger}
	if o.keyed {
		config.ClientKey = func(r *http.Request) string {
			if key := field(r, o.keyHeader); key != "" {
				return "key " + key // so that nobody spends an address's quota by sending it as a key
			}
			return admission.RemoteIP(r)
		}
	}
	if o.routeHeader != "" {
		config.Route = func(r *http.Request) string { return field(r, o.routeHeader) }
	}
	return config
}

// field also finds Host, which net/http keeps apart.
func field(r *http.Request, name string) string {
	if name == "Host" {
		return r.Host
	}
	return r.Header.Get(name)
}
