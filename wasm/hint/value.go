package hint

import (
	"math"

	"github.com/flyball/flyball/wasm/internal/ascii"
)

const (
	// largestNumber keeps every result finite, however many digits were sent.
	largestNumber = 1e15
	// Counts of seconds from here up are times since the epoch (2001 onwards), not waits of over 31 years.
	firstEpochSecond = 1e9
)

// until turns a date, an epoch time, a count of seconds or a duration such as "6m0s" into milliseconds from now.
func until(value string, clockMs float64) (float64, bool) {
	if ms, ok := instant(value); ok {
		return ms - clockMs, true
	}
	n, ok := number(value)
	switch {
	case !ok:
		return duration(unquote(value))
	case n >= firstEpochSecond*1000:
		return n - clockMs, true
	case n >= firstEpochSecond:
		return n*1000 - clockMs, true
	}
	return n * 1000, true
}

func instant(value string) (float64, bool) {
	if digits, ok := ascii.CutPrefix(unquote(value), "@"); ok {
		return number(digits)
	}
	return 0, false
}

func duration(value string) (ms float64, ok bool) {
	for value != "" {
		n, rest, found := cutNumber(value)
		letters := 0
		for rest = ascii.Trim(rest); letters < len(rest) && rest[letters] >= 'a' && rest[letters] <= 'z'; {
			letters++
		}
		unit := unitMs(rest[:letters])
		if !found || unit == 0 {
			return 0, false
		}
		ms, ok, value = ms+n*unit, true, ascii.Trim(rest[letters:])
	}
	return ms, ok
}

func unitMs(unit string) float64 {
	switch unit {
	case "ms":
		return 1
	case "s":
		return 1000
	case "m":
		return 60_000
	case "h":
		return 3_600_000
	case "d":
		return 86_400_000
	}
	return 0
}

// count reads a number of requests; a fraction of one is none.
func count(value string) (float64, bool) {
	n, ok := number(value)
	return math.Floor(n), ok
}

// number reads a plain decimal that is not negative.
func number(value string) (float64, bool) {
	if n, rest, ok := cutNumber(unquote(value)); ok && rest == "" {
		return n, true
	}
	return 0, false
}

func cutNumber(value string) (n float64, rest string, ok bool) {
	whole, fraction, scale, pointed := 0.0, 0.0, 1.0, false
	for ; value != ""; value = value[1:] {
		switch c := value[0]; {
		case c == '.' && !pointed:
			pointed = true
		case c < '0' || c > '9':
			return whole + fraction/scale, value, ok
		case !pointed:
			whole, ok = min(whole*10+float64(c-'0'), largestNumber), true
		case scale < largestNumber:
			fraction, scale, ok = fraction*10+float64(c-'0'), scale*10, true
		}
	}
	return whole + fraction/scale, "", ok
}

// largest reads each item of a comma-separated list and keeps the largest that is well formed.
func largest(list string, read func(string) (float64, bool)) (best float64, found bool) {
	for list != "" {
		var item string
		item, list = cutItem(list, ',')
		if n, ok := read(item); ok {
			best, found = max(best, n), true
		}
	}
	return best, found
}

// cutItem splits at the first separator outside a quoted string, and trims the item.
func cutItem(list string, separator byte) (item, rest string) {
	quoted := false
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == separator && !quoted:
			return ascii.Trim(list[:i]), list[i+1:]
		}
	}
	return ascii.Trim(list), ""
}

func pair(item string) (key, value string) {
	key, value, _ = ascii.Cut(item, '=')
	return ascii.Trim(key), ascii.Trim(value)
}

func unquote(value string) string {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}
