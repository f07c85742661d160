package bookings

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/flyball/flyball/server/jobs"
)

const (
	maxAccount = 254 // characters: the longest email address
	maxNights  = 3650
	maxCity    = 1<<53 - 1 // the largest that JavaScript can hold
)

var fieldNames = []string{"account", "city", "nights"}

func invalid(field, format string, args ...any) error {
	return &jobs.InputError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

func parseBooking(body []byte) (b Booking, err error) {
	fields, err := readFields(body)
	if err != nil {
		return b, err
	}
	if json.Unmarshal(fields["account"], &b.Account) != nil {
		return b, invalid("account", "must be a string, got %.40s", fields["account"])
	}
	if b.Account, err = cleanAccount(b.Account); err != nil {
		return b, err
	}
	if b.City, err = wholeNumber("city", fields["city"], maxCity); err != nil {
		return b, err
	}
	b.Nights, err = wholeNumber("nights", fields["nights"], maxNights)
	return b, err
}

// readFields returns each of fieldNames. It refuses a field that is unknown or repeated, whose value would be lost.
func readFields(body []byte) (map[string]json.RawMessage, error) {
	body, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), body)
	if err == nil {
		err = json.Unmarshal(body, new(json.RawMessage))
	}
	if err != nil {
		return nil, invalid("body", "is not valid JSON: %v", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, invalid("body", "must be a JSON object with account, city and nights")
	}
	fields := map[string]json.RawMessage{}
	for decoder.More() {
		token, _ := decoder.Token() // The JSON is valid, so this is a name and a value follows.
		var value json.RawMessage
		_ = decoder.Decode(&value)
		name := strings.ToLower(strings.TrimSpace(fmt.Sprint(token)))
		if !slices.Contains(fieldNames, name) {
			return nil, invalid(fmt.Sprintf("%.40s", token), "is not a field of a booking, which has account, city and nights")
		}
		if fields[name] != nil {
			return nil, invalid(name, "is given twice")
		}
		fields[name] = value
	}
	for _, name := range fieldNames {
		if fields[name] == nil {
			return nil, invalid(name, "is required")
		}
	}
	return fields, nil
}

// cleanAccount gives one spelling to names that differ in letter case, spacing or how an accent is encoded.
func cleanAccount(account string) (string, error) {
	account = norm.NFC.String(strings.ToLower(strings.Join(strings.Fields(account), " ")))
	switch length := utf8.RuneCountInString(account); {
	case length == 0:
		return "", invalid("account", "is required")
	case length > maxAccount:
		return "", invalid("account", "must be at most %d characters, got %d", maxAccount, length)
	case strings.ContainsFunc(account, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }):
		return "", invalid("account", "must be UTF-8 text without control characters, got %.40q", account)
	}
	return account, nil
}

// whole matches 2, 2.0 and, as a form sends it, "2". It leaves out "1.000", which may be a thousand.
var whole = regexp.MustCompile(`^"?\s*(\d+)(?:\.00?)?\s*"?$`)

func wholeNumber(field string, value json.RawMessage, most int64) (int64, error) {
	if match := whole.FindSubmatch(value); match != nil {
		if n, err := strconv.ParseInt(string(match[1]), 10, 64); err == nil && n >= 1 && n <= most {
			return n, nil
		}
	}
	return 0, invalid(field, "must be a whole number from 1 to %d, got %.40s", most, value)
}
