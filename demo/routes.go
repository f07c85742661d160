package main

import (
	"net/http"

	"github.com/rs/cors"

	"github.com/flyball/flyball/demo/internal/notes"
	"github.com/flyball/flyball/demo/internal/problem"
	"github.com/flyball/flyball/demo/internal/site"
	"github.com/flyball/flyball/server/admission"
)

// routes returns the whole site. Only the API is held back by admission, so that the pages, the metrics, the dashboard's
// feed and the lab's controls answer however overloaded it is.
func (a *app) routes() (http.Handler, error) {
	pages, err := site.New(a.dist)
	if err != nil {
		return nil, err
	}
	api := a.traffic.Middleware(a.admitted(a.api()))
	// Cities are public, so any origin may search them. CORS goes outside admission, to make refusals readable too.
	public := cors.New(cors.Options{
		AllowedMethods: []string{http.MethodGet, http.MethodHead},
		AllowedHeaders: []string{"Backpressure", "X-Request-Id"},
		ExposedHeaders: admission.ExposedHeaders(),
		MaxAge:         3600,
	})

	mux := http.NewServeMux()
	mux.Handle("/", a.admitted(pages))
	mux.Handle("/api/", api)
	mux.Handle("/api/search", public.Handler(api))
	mux.Handle("GET /api/events", a.feed)
	mux.Handle("GET /api/lab", a.lab.Guard(http.HandlerFunc(a.lab.Get)))
	mux.Handle("PUT /api/lab", a.lab.Guard(http.HandlerFunc(a.lab.Put)))
	mux.Handle("POST /api/lab/import/{row}", a.lab.Guard(a.traffic.Middleware(a.quota.Middleware(http.HandlerFunc(importRow)))))
	mux.Handle("GET /metrics", a.metrics())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		problem.JSON(w, http.StatusOK, map[string]bool{"ok": true})
	})

	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		problem.Write(w, http.StatusForbidden, "Only this server's own pages may change anything.")
	}))
	return site.Secure(sameOrigin.Handler(mux)), nil
}

// admitted puts the requests to next through admission, unless the lab has switched that off.
func (a *app) admitted(next http.Handler) http.Handler {
	limited := a.limiter.Middleware(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.faults.Unprotected.Load() {
			next.ServeHTTP(w, r)
		} else {
			limited.ServeHTTP(w, r)
		}
	})
}

// importRow takes a row of the lab's bulk import. The quota in front of it is the point, so it stores nothing.
func importRow(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }

func (a *app) api() http.Handler {
	note := notes.Handler{Store: a.store, City: a.cities.FromPath}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/search", a.cities.ServeSearch)
	mux.HandleFunc("GET /api/cities/{city}", a.cities.ServeCity)
	mux.HandleFunc("GET /api/notes/{city}", note.Get)
	mux.HandleFunc("PUT /api/notes/{city}", note.Put)
	a.bookings.Register(mux)
	return mux
}
