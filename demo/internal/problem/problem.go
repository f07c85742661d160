// Package problem writes the demo's JSON answers, and its errors in the form of RFC 9457.
package problem

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/flyball/flyball/demo/internal/database"
	"github.com/flyball/flyball/server/admission"
)

// statusCallerLeft is nginx's code for a request whose caller has gone. Only the demo's own counters see it.
const statusCallerLeft = 499

// JSON answers with value.
func JSON(w http.ResponseWriter, status int, value any) {
	send(w, status, "application/json", value)
}

// Write answers with an error that detail explains.
func Write(w http.ResponseWriter, status int, detail string) {
	send(w, status, "application/problem+json",
		map[string]any{"title": http.StatusText(status), "status": status, "detail": detail})
}

// Fail answers for work that ended in err through no fault of the request.
func Fail(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case admission.Refuse(w, r, err):
	case r.Context().Err() != nil:
		w.WriteHeader(statusCallerLeft)
	case errors.Is(err, database.ErrDown):
		w.Header().Set("Retry-After", "2")
		Write(w, http.StatusServiceUnavailable, "The database is not answering. Try again shortly.")
	default:
		slog.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		Write(w, http.StatusInternalServerError, "The server could not finish this request.")
	}
}

func send(w http.ResponseWriter, status int, contentType string, value any) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only when the caller has left.
}
