package main

import (
	"net/http"
	"slices"

	"github.com/rs/cors"

	"github.com/flyball/flyball/server/admission"
)

const (
	anyOrigin = "*"
	// preflightSeconds is the longest that Chromium keeps a preflight's answer.
	preflightSeconds = 7200
)

var corsMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY"}

// withCORS opens the service, and the proxy's own answers, to these origins. Any other is the service's to judge.
func withCORS(origins []string, next http.Handler) http.Handler {
	if len(origins) == 0 {
		return next
	}
	policy := cors.New(cors.Options{
		AllowedOrigins:   origins,
		AllowedMethods:   corsMethods,
		AllowedHeaders:   []string{"*"},
		ExposedHeaders:   append(admission.ExposedHeaders(), "Date"),
		AllowCredentials: !slices.Contains(origins, anyOrigin),
		MaxAge:           preflightSeconds,
	})
	open := policy.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if method := r.Header.Get("Access-Control-Request-Method"); r.Method == http.MethodOptions && method != "" &&
			(!policy.OriginAllowed(r) || !slices.Contains(corsMethods, method)) {
			next.ServeHTTP(w, r)
		} else {
			open.ServeHTTP(w, r)
		}
	})
}
