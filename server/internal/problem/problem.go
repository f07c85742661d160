// Package problem writes errors in the form of RFC 9457.
package problem

import (
	"encoding/json"
	"net/http"
)

// ContentType is that of a problem's body.
const ContentType = "application/problem+json"

// Problem is an error, as a client is told of it.
type Problem struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Reason names the kind of refusal, and Field the part of the request that was wrong.
	Reason string `json:"reason,omitzero"`
	Field  string `json:"field,omitzero"`
}

// JSON is the body.
func (p Problem) JSON() []byte {
	body, _ := json.Marshal(struct { // Strings and a number cannot fail.
		Type  string `json:"type"`
		Title string `json:"title"`
		Problem
	}{"about:blank", http.StatusText(p.Status), p})
	return body
}

// Write sends the problem, marked so that no cache keeps it.
func (p Problem) Write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", ContentType)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(p.Status)
	_, _ = w.Write(append(p.JSON(), '\n')) // A client that has gone needs no answer.
}
