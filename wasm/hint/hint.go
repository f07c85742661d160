// Package hint reads what response headers say about waiting, quota and load.
//
// It is part of the WebAssembly core, whose size budget leaves out time, regexp and a structured-field library.
package hint

import "github.com/flyball/flyball/wasm/internal/ascii"

// SignalNames are the fields without one of which a response has no hint.
var SignalNames = [...]string{
	"backpressure", "retry-after", "retry-after-ms", "x-ms-retry-after-ms", "ratelimit", "ratelimit-remaining",
	"x-ratelimit-remaining", "x-rate-limit-remaining", "x-ratelimit-remaining-requests",
}

const (
	// SignalFields matches, as a regular expression, the lower-case names of all fields that make up a hint.
	SignalFields = `retry-after|rate-?limit|^backpressure$`
	// ContextFields matches the names that only qualify a hint: the server's clock, and whether a cache may answer.
	ContextFields = `^(date|age|expires|cache-control|last-modified)$`
	// MaxFieldBytes bounds one field's value. A longer field is ignored.
	MaxFieldBytes = 8 << 10
)

// Hints is what one response said. Every number is finite and not negative.
type Hints struct {
	// WaitMs is how long the server asked to be left alone, if HasWait.
	WaitMs  float64
	HasWait bool
	// Quota is the tightest policy announced, if HasQuota.
	Quota    Quota
	HasQuota bool
	// Level is the server's load, from 0 (idle) to 1 (full), if HasLevel.
	Level    float64
	HasLevel bool
	// Cacheable means that a cache may answer with this response without asking the server.
	Cacheable bool
}

// Parse reads lines of "name:value". The caller has replaced each date in a value with "@" and its
// milliseconds since the epoch. clockMs is the client's clock, used for dates only if there is no Date field.
func Parse(lines string, clockMs float64) Hints {
	var h Hints
	if lines == "" {
		return h
	}
	f := collect(lines)
	date, _ := cutItem(f[fieldDate], ',')
	if ms, ok := instant(date); ok {
		clockMs = ms
	}
	h.WaitMs, h.HasWait = wait(&f, clockMs)
	h.Quota, h.HasQuota = tightest(&f, clockMs)
	h.Level, h.HasLevel = level(f[fieldBackpressure])
	h.Cacheable = cacheable(&f)
	return h
}

// wait prefers the millisecond fields, which are finer. Of repeated values the longest wins.
func wait(f *fields, clockMs float64) (float64, bool) {
	if ms, ok := largest(f[fieldRetryAfterMs], number); ok {
		return ms, true
	}
	return largest(f[fieldRetryAfter], func(value string) (float64, bool) {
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
func cacheable(f *fields) bool {
	if age, ok := largest(f[fieldAge], number); ok && age > 0 {
		return true
	}
	explicit, fresh := false, false
	for rest := f[fieldCacheControl]; rest != ""; {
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
	if expires := f[fieldExpires]; expires != "" {
		at, _ := instant(expires)
		date, _ := instant(f[fieldDate])
		return at > date
	}
	return f[fieldLastModified] != ""
}

type field int

const (
	fieldDate field = iota
	fieldAge
	fieldExpires
	fieldCacheControl
	fieldLastModified
	fieldBackpressure
	fieldRetryAfter
	fieldRetryAfterMs
	fieldRateLimit
	fieldPolicy
	fieldFamilies // the first of three families of separate quota fields
	fieldCount    = fieldFamilies + 3*familySize
)

// A family's fields, as offsets from its first.
const (
	familyLimit field = iota
	familyRemaining
	familyReset
	familyResetAfter
	familySize
)

// fields holds lower-case values, with repeats joined by commas.
type fields [fieldCount]string

func collect(lines string) (f fields) {
	for lines != "" {
		var line string
		line, lines, _ = ascii.Cut(lines, '\n')
		name, value, _ := ascii.Cut(line, ':')
		if len(value) > MaxFieldBytes {
			continue
		}
		i, known := fieldNamed(ascii.Lower(ascii.Trim(name)))
		if !known || len(f[i]) > MaxFieldBytes {
			continue
		}
		if f[i] != "" {
			f[i] += ","
		}
		f[i] += ascii.Lower(ascii.Trim(value))
	}
	return f
}

func fieldNamed(name string) (field, bool) {
	switch name {
	case "date":
		return fieldDate, true
	case "age":
		return fieldAge, true
	case "expires":
		return fieldExpires, true
	case "cache-control":
		return fieldCacheControl, true
	case "last-modified":
		return fieldLastModified, true
	case "backpressure":
		return fieldBackpressure, true
	case "retry-after":
		return fieldRetryAfter, true
	case "retry-after-ms", "x-ms-retry-after-ms":
		return fieldRetryAfterMs, true
	case "ratelimit":
		return fieldRateLimit, true
	case "ratelimit-policy":
		return fieldPolicy, true
	}
	family := fieldFamilies // RateLimit-*
	if rest, ok := ascii.CutPrefix(name, "x-"); ok {
		name, family = rest, family+familySize // X-RateLimit-*
		if rest, ok := ascii.CutSuffix(name, "-requests"); ok {
			name, family = rest, family+familySize // X-RateLimit-*-Requests
		}
	}
	member, ok := ascii.CutPrefix(name, "ratelimit-")
	if !ok {
		member, ok = ascii.CutPrefix(name, "rate-limit-")
	}
	switch member {
	case "limit":
		return family + familyLimit, ok
	case "remaining":
		return family + familyRemaining, ok
	case "reset":
		return family + familyReset, ok
	case "reset-after":
		return family + familyResetAfter, ok
	}
	return 0, false
}
