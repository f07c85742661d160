package bookings

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/flyball/flyball/demo/internal/object"
)

const (
	maxAccount = 254 // characters: the longest email address
	maxRef     = 64  // bytes
	maxNights  = 3650
	maxCity    = 1<<53 - 1 // the largest that JavaScript can hold
)

func parseBooking(body []byte) (b Booking, err error) {
	var city, nights json.RawMessage
	if err := object.Read(body, map[string]any{"account": &b.Account, "city": &city, "nights": &nights, "ref": &b.Ref}); err != nil {
		return b, err
	}
	if len(b.Ref) > maxRef {
		return b, object.Invalid("ref", "must be at most %d bytes, got %d", maxRef, len(b.Ref))
	}
	if b.Account, err = cleanAccount(b.Account); err != nil {
		return b, err
	}
	if b.City, err = wholeNumber("city", city, maxCity); err != nil {
		return b, err
	}
	b.Nights, err = wholeNumber("nights", nights, maxNights)
	return b, err
}

// cleanAccount gives one spelling to names that differ in letter case, spacing or how an accent is encoded.
func cleanAccount(account string) (string, error) {
	account = norm.NFC.String(strings.ToLower(strings.Join(strings.Fields(account), " ")))
	switch length := utf8.RuneCountInString(account); {
	case length == 0:
		return "", object.Invalid("account", "is required")
	case length > maxAccount:
		return "", object.Invalid("account", "must be at most %d characters, got %d", maxAccount, length)
	case strings.ContainsFunc(account, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }):
		return "", object.Invalid("account", "must be UTF-8 text without control characters, got %.40q", account)
	}
	return account, nil
}

// whole matches 2, 2.0 and, as a form sends it, "2". It leaves out "1.000", which may be a thousand.
var whole = regexp.MustCompile(`^"?\s*(\d+)(?:\.00?)?\s*"?$`)

func wholeNumber(field string, value json.RawMessage, most int64) (int64, error) {
	if value == nil {
		return 0, object.Invalid(field, "is required")
	}
	if match := whole.FindSubmatch(value); match != nil {
		if n, err := strconv.ParseInt(string(match[1]), 10, 64); err == nil && n >= 1 && n <= most {
			return n, nil
		}
	}
	return 0, object.Invalid(field, "must be a whole number from 1 to %d, got %.40s", most, value)
}
