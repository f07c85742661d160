package admission

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"time"
)

// Reason says why a request was refused. It is the "reason" of the response body and of the metrics.
type Reason string

// The reasons. ReasonMemory and ReasonShutdown are answered with 503, all others with 429.
const (
	ReasonOverload Reason = "overload" // more work than the server can finish
	ReasonBudget   Reason = "budget"   // it could not finish in the time that the caller has left
	ReasonQuota    Reason = "quota"    // this client is past its quota
	ReasonBulkhead Reason = "bulkhead" // a dependency is full
	ReasonMemory   Reason = "memory"   // the process is short of memory
	ReasonShutdown Reason = "shutdown" // the server is shutting down
)

// ExposedHeaders lists the response fields that a cross-origin caller needs, for cors.Options.ExposedHeaders.
func ExposedHeaders() []string {
	return []string{"Backpressure", "RateLimit", "RateLimit-Policy", "Retry-After", "Retry-After-Ms", "X-Request-Id"}
}

// Refusal is the error of work that was not started. It is also the http.Handler that says so to a client.
type Refusal struct {
	Reason Reason
	// RetryAfter is how long the caller should stay away.
	RetryAfter time.Duration
	// Detail is a sentence for people. Default: one that fits Reason.
	Detail string
}

func (f *Refusal) Error() string {
	return "admission: refused (" + string(f.Reason) + "), retry after " + f.RetryAfter.String()
}

// ServeHTTP writes the refusal: its status, Retry-After, Retry-After-Ms, X-Request-Id, Cache-Control: no-store and an
// RFC 9457 body. A gRPC, gRPC-Web or Connect call is answered in its own protocol.
func (f *Refusal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.write(w, r, "")
}

// Spread lengthens a wait by a random share of up to itself, so that clients refused together return apart.
func Spread(wait time.Duration) time.Duration {
	return wait + rand.N(max(wait, 0)+1)
}

// Refuse answers r with the *Refusal in err's chain and reports whether there was one.
func Refuse(w http.ResponseWriter, r *http.Request, err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	if ok {
		refusal.ServeHTTP(w, r)
	}
	return ok
}
