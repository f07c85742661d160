// Package hint reads what a response says about waiting, quota and load.
//
// It accepts the dialects that real servers send, in any letter case and with stray spaces, and ignores whatever is
// malformed. docs/protocol.md lists what is read for whom.
package hint

import "github.com/flyball/flyball/wasm/internal/ascii"

const (
	// SignalFields matches, as a regular expression, the lower-case names of all fields that make up a hint.
	SignalFields = `retry-after|rate-?limit|should-retry|call-limit|^backpressure$`
	// ContextFields matches the names that only qualify a hint: the server's clock, and whether a cache may answer.
	ContextFields = `^(date|age|expires|cache-control|last-modified)$`
	// MaxFieldBytes bounds one field's value. A longer field is ignored.
	MaxFieldBytes = 8 << 10

	// freshMs is how far behind the client's clock the Date of a new response may be: it is rounded down to a second,
	// and then travels.
	freshMs = 2000
	// secondaryWaitMs is what GitHub's documentation asks for after a secondary limit that states no wait.
	secondaryWaitMs = 60_000
)

// Advice is a server's own word on whether a request is worth repeating.
type Advice uint8

const (
	NoAdvice Advice = iota
	Retry
	DoNotRetry
)

// Source is where a response may have come from.
type Source uint8

const (
	// Server means that no cache can have answered, or that the response is new all the same.
	Server Source = iota
	// MaybeCache means that a cache may have answered without asking the server.
	MaybeCache
	// Cache means that one did.
	Cache
)

// Hints is what one response said. Every number is finite and not negative.
type Hints struct {
	// WaitMs is how long the server asked to be left alone, if HasWait.
	WaitMs  float64
	HasWait bool
	// Global means that the wait is for every path.
	Global bool
	// Limited means that the body of an error names a rate limit.
	Limited bool
	Advice  Advice

	// Quotas are the policies announced.
	Quotas []Quota
	// ResetMs is a reset that came with no count of what remains, or 0.
	ResetMs float64
	Counter Counter

	// Level is the server's load, from 0 (idle) to 1 (full), if HasLevel.
	Level    float64
	HasLevel bool
	Source   Source
}

// Counter is the name that a server gave to what it counts a request against.
type Counter struct {
	// Name is a hash, or 0 if no name was given.
	Name uint32
	// OfClient means that the name also says who is calling. PerResource means that each channel, guild or other
	// first ID in the path has a count of its own under that name.
	OfClient, PerResource bool
}

// Parse reads lines of "name:value", where the name "body" is the start of an error's body. The caller has replaced
// each date in a value with "@" and its milliseconds since the epoch. clockMs is the client's clock, used for dates
// only if there is no Date field.
func Parse(lines string, clockMs float64) Hints {
	var h Hints
	f := collect(lines)
	date, _ := cutItem(f.get("date"), ',')
	serverMs, dated := instant(date)
	if !dated {
		serverMs = clockMs
	}
	h.WaitMs, h.HasWait = wait(f, serverMs)
	h.readQuotas(f, serverMs)
	h.Level, h.HasLevel = level(f.get("backpressure"))
	h.Global = f.get("x-ratelimit-global") == "true" || f.get("x-ratelimit-scope") == "global"
	switch f.get("x-should-retry") + f.get("stripe-should-retry") {
	case "true":
		h.Advice = Retry
	case "false":
		h.Advice = DoNotRetry
	}
	secondary := ascii.Contains(f.get("body"), "secondary rate limit")
	h.Limited = secondary || ascii.Contains(f.get("body"), "rate limit exceeded")
	if secondary && !h.HasWait && !h.Spent() {
		h.WaitMs, h.HasWait = secondaryWaitMs, true
	}
	if age, _ := largest(f.get("age"), number); age > 0 {
		h.Source = Cache
	} else if cacheable(f) && (!dated || max(clockMs-serverMs, serverMs-clockMs) > freshMs) {
		h.Source = MaybeCache
	}
	return h
}

// wait prefers the millisecond fields, which are finer. Of repeated values the longest wins.
func wait(f fields, clockMs float64) (float64, bool) {
	if ms, ok := largest(f.get("retry-after-ms")+","+f.get("x-ms-retry-after-ms"), number); ok {
		return ms, true
	}
	return largest(f.get("retry-after"), func(value string) (float64, bool) {
		ms, ok := until(value, clockMs)
		return max(ms, 0), ok
	})
}

func level(dictionary string) (float64, bool) {
	value, ok := largest(dictionary, func(member string) (float64, bool) {
		member, _ = cutItem(member, ';')
		if key, value := pair(member); key == "level" {
			return number(value)
		}
		return 0, false
	})
	return min(value, 1), ok
}

// cacheable follows RFC 9111: explicit freshness, or the heuristic kind that Last-Modified allows.
func cacheable(f fields) bool {
	explicit, fresh := false, false
	for rest := f.get("cache-control"); rest != ""; {
		var directive string
		directive, rest = cutItem(rest, ',')
		switch key, value := pair(directive); key {
		case "no-store", "no-cache":
			if value == "" {
				return false
			}
		case "max-age", "s-maxage", "stale-while-revalidate":
			seconds, _ := number(value)
			explicit = explicit || key == "max-age"
			fresh = fresh || seconds > 0
		}
	}
	if explicit || fresh {
		return fresh
	}
	if expires := f.get("expires"); expires != "" {
		at, _ := instant(expires)
		date, _ := instant(f.get("date"))
		return at > date
	}
	return f.get("last-modified") != ""
}
