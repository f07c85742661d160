// Package object reads the JSON objects that the demo accepts, and names the field that is at fault.
package object

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flyball/flyball/server/jobs"
)

// Invalid says what is wrong with a field, or with "body".
func Invalid(field, format string, args ...any) error {
	return &jobs.InputError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

var kindNames = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.String: "a string",
}

// Read stores each field of body through the pointer that into has for its name, in any letter case. It refuses a
// field that is unknown or repeated, whose value would be lost.
func Read(body []byte, into map[string]any) error {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return Invalid("body", "is not valid JSON: %v", err)
	}
	names := slices.Sorted(maps.Keys(into))
	known := strings.Join(names, ", ")
	decoder := json.NewDecoder(bytes.NewReader(body))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return Invalid("body", "must be a JSON object with %s", known)
	}
	seen := map[string]bool{}
	for decoder.More() {
		token, _ := decoder.Token() // The JSON is valid, so this is a name and a value follows.
		var value json.RawMessage
		_ = decoder.Decode(&value)
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(fmt.Sprint(token))) })
		if i < 0 {
			return Invalid(fmt.Sprintf("%.40s", token), "is not a field here; the fields are %s", known)
		}
		name, target := names[i], into[names[i]]
		switch {
		case seen[name]:
			return Invalid(name, "is given twice")
		case !utf8.Valid(value): // encoding/json would silently replace the bad bytes.
			return Invalid(name, "must be UTF-8 text")
		case json.Unmarshal(value, target) != nil:
			kind := reflect.TypeOf(target)
			for kind.Kind() == reflect.Pointer {
				kind = kind.Elem()
			}
			return Invalid(name, "must be %s, got %.40s", kindNames[kind.Kind()], value)
		}
		seen[name] = true
	}
	return nil
}
