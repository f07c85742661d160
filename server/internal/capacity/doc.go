// Package capacity decides whether a route is overloaded, and if so how many of its requests may run at once. It has
// no clock, lock or HTTP, and enforces nothing. Times are in seconds.
//
//	        a growing queue          holding back lowered latency
//	Free ────────────────────► Trial ────────────────────────────► Limited
//	  ▲                          │                                    │
//	  └──────────────────────────┴────────────────────────────────────┘
//	     it did not, or nobody waits            nobody waits
//
// A Detector follows a free route and produces Evidence. A Pool puts that on trial, and then keeps the limit: it measures
// latency without a queue by lowering the limit for a moment (a probe), and looks for more capacity by raising it (a
// rise). A Correlation says whether another route waits in the same queue. A Level says how full a route is.
package capacity

type seconds = float64

// State is how far a route is held back.
type State string

// The states.
const (
	// Free routes are never held back.
	Free State = "free"
	// On Trial, requests wait but are not refused.
	Trial State = "trial"
	// Limited routes refuse a lasting excess.
	Limited State = "limited"
)

// Reason says why a state changed, in words for a log.
type Reason string

// The reasons.
const (
	QueueGrows    Reason = "latency keeps rising with the requests in flight"
	CallersLeave  Reason = "callers give up before they are served"
	PastCapacity  Reason = "more is in flight than it could take last time"
	SlowedWith    Reason = "it slows with a route that is held back"
	Confirmed     Reason = "holding back lowered latency"
	NoQuicker     Reason = "holding back did not lower latency"
	Unproven      Reason = "the trial proved nothing in time"
	NobodyWaits   Reason = "there is room again"
	QuickerThanIt Reason = "it does not wait in that queue"
)

// Change is a transition. The zero Change is none.
type Change struct {
	To     State
	Reason Reason
}

// Outcome is how a request ended.
type Outcome struct {
	// Latency leaves out the time spent waiting for the client or in a bulkhead.
	Latency seconds
	// Served is false if it failed or was given up. It would then have taken at least Latency.
	Served bool
}
