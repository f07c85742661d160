package admission

import (
	"cmp"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	backpressureField = "Backpressure"
	// longestField is far more than the two members that are read. A longer field is ignored.
	longestField = 1024
	// longestBudget keeps the arithmetic in range. Any budget beyond the queue's patience means the same.
	longestBudget = time.Hour
)

// levelFields holds the response field for each level, in hundredths.
var levelFields = func() (fields [101]string) {
	for i := range fields {
		fields[i] = "level=" + strconv.FormatFloat(float64(i)/100, 'f', 2, 64)
	}
	return fields
}()

func levelField(level float64) string { return levelFields[hundredths(level)] }

// setPageLevel adds the level to the Server-Timing of a page, since script can read no other field of its own page.
func (c *controller) setPageLevel(header http.Header, r *http.Request) {
	if accept := r.Header["Accept"]; len(accept) > 0 && strings.HasPrefix(accept[0], "text/html") {
		header.Add("Server-Timing", `backpressure;desc="`+levelField(c.fullestLevel())+`"`)
	}
}

// readBackpressure applies a request's Backpressure field, such as "priority=low, budget=800". It can lower the
// priority and never raise it. Members that are unknown or malformed are ignored.
func (c *Caller) readBackpressure(field string) {
	if len(field) > longestField {
		return
	}
	for member := range members(field) {
		member, _, _ = strings.Cut(member, ";")
		key, value, _ := strings.Cut(member, "=")
		key, value = strings.TrimSpace(key), strings.Trim(value, " \t\"")
		switch {
		case strings.EqualFold(key, "priority") && strings.EqualFold(value, "low"):
			c.Priority = min(c.Priority, Low)
		case strings.EqualFold(key, "budget"):
			if ms, err := strconv.ParseFloat(value, 64); err == nil && ms >= 0 {
				// A budget of 0 is spent, where a zero Caller.Budget is none.
				c.Budget = cmp.Or(duration(min(ms/1000, longestBudget.Seconds())), -1)
			}
		}
	}
}

// members splits a field at the commas that are outside quoted strings.
func members(field string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, quoted := 0, false
		for i := 0; i < len(field); i++ {
			switch c := field[i]; {
			case c == '\\' && quoted:
				i++
			case c == '"':
				quoted = !quoted
			case c == ',' && !quoted:
				if !yield(field[start:i]) {
					return
				}
				start = i + 1
			}
		}
		yield(field[start:])
	}
}
