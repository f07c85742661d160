// Package outcome names how a request ended, so that the lab, the dashboard and /metrics agree.
package outcome

import "net/http"

// Outcome is how a request ended. web/lab/outcome.ts gives the same names to the same statuses.
type Outcome string

// The outcomes.
const (
	Answered  Outcome = "answered"
	Refused   Outcome = "refused"   // the server had no room for it
	Failed    Outcome = "failed"    // the server could not do it, as when the database is stopped
	Abandoned Outcome = "abandoned" // its caller left first
)

// All lists the outcomes.
var All = []Outcome{Answered, Refused, Failed, Abandoned}

// Of returns the outcome of a request whose caller got this status.
func Of(status int) Outcome {
	switch {
	case status == http.StatusTooManyRequests:
		return Refused
	case status >= http.StatusInternalServerError:
		return Failed
	}
	return Answered
}
