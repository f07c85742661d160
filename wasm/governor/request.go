package governor

import (
	"github.com/flyball/flyball/wasm/internal/ascii"
	"github.com/flyball/flyball/wasm/internal/reach"
)

// Flags describe a call.
type Flags uint32

const (
	// Write may change the server's state.
	Write Flags = 1 << iota
	// Task is not a request. Tasks share one scope, and nothing is learned from them.
	Task
	// Ordered keeps call order with the other Ordered calls to its URL.
	Ordered
	// Collapsible may be replaced, while it waits, by a newer write with its Latest key, method and URL.
	Collapsible
	// Keyed carries an idempotency key.
	Keyed
	// OneShot has a body that can be sent only once.
	OneShot
	// Light has a body so small that aborting it would not stop it from being applied.
	Light
	// Held keeps its place in order but is not sent until [Governor.Update] says otherwise.
	Held
	// Sent already has an attempt under way.
	Sent
	// Delivered already has its response, and holds a slot until [Governor.Release].
	Delivered
	// Private supersedes only a read with the same Credential.
	Private
	// Judged has a classifier of the app's, which must hear of a timed-out attempt too.
	Judged
	// Nested was made by an attempt that holds a slot and waits for it, so it needs no slot of its own.
	Nested
	// MayBeNested may have been. It passes full slots once none of their holders has moved for [StallMs].
	MayBeNested
	// Durable is a write that the outbox stores. It is never given up or delivered: each attempt ends in a [Judge], and
	// it keeps its place until it is aborted. It does not count against MaxQueue, since the outbox has a bound.
	Durable
	// Repeated is a Durable write that may have been sent already, here or elsewhere.
	Repeated

	// repeatable may be sent again after an attempt that might have been applied.
	repeatable
	deletes
	// outdated is a write whose retry could undo a later one.
	outdated
	// raised has been given a higher priority while it waited.
	raised
	// followsLevel has a debounce that goes by its route's level, and probes went at once to learn that level.
	followsLevel
	probes
)

// Priority is queue order.
type Priority int

const (
	High Priority = iota
	Auto
	Low
	priorities
)

// Default asks for an option's default.
const Default = -1

// Request describes a new call. Lengths of time and Retries may be [Default].
type Request struct {
	ID       ID
	Flags    Flags
	Priority Priority

	Method string
	// URL is absolute, and empty for a task or for a scheme that reaches no server.
	URL string
	// Scope, if not empty, replaces the URL's origin, and makes every limit cover the whole scope. For a task it
	// names a set of slots other than the usual.
	Scope string
	// Latest, Serial and Group are keys; empty means none.
	Latest, Serial, Group string
	// Variant, if not empty, lets reads with the same method, URL and Variant share a request.
	Variant string
	// Credential is the text of the fields that say who is calling.
	Credential string
	// Range is a PUT's Content-Range, or empty.
	Range string

	// Cost is what the call takes from a quota counted in tokens or points, or 0.
	Cost float64

	DebounceMs, MaxWaitMs       Millis
	TimeoutMs, AttemptTimeoutMs Millis
	Retries                     int
	BaseDelayMs                 Millis
	// PatienceMs is the longest wait for a server that the call will sit out.
	PatienceMs Millis
	// AgeMs is how long ago the call was made, and AttemptAgeMs how long ago its attempt left if it is Sent.
	AgeMs, AttemptAgeMs Millis
}

// split returns the origin, and the key that the request's limits go by.
func (r *Request) split() (origin string, key reach.Key) {
	var path string
	if _, rest, ok := ascii.Cut(r.URL, '/'); ok && rest != "" {
		end := len(r.URL) - len(rest) + 1 + len(ascii.Before(rest[1:], '/'))
		origin, path = r.URL[:end], r.URL[end:]
	}
	if r.Scope != "" || path == "" {
		return origin, reach.Key{Path: "/"}
	}
	key = reach.Key{Path: ascii.Before(ascii.Before(path[:min(len(path), reach.MaxPathBytes)], '?'), '#'), Write: r.Flags&Write != 0}
	if r.Credential != "" {
		key.Credential = reach.Credential(r.Credential)
	}
	return origin, key
}

// resource is the URL as the server sees it.
func (r *Request) resource() string { return ascii.Before(r.URL, '#') }

func orDefault(value, fallback Millis) Millis {
	if value < 0 {
		return fallback
	}
	return value
}
