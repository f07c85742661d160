package problem

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"
)

// Decode reads r's body, a JSON object of at most limit bytes, into the struct at into. If it cannot, it answers
// with the cause and returns false.
func Decode(w http.ResponseWriter, r *http.Request, limit int64, into any) bool {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		Write(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is over %d bytes.", limit))
		return false
	}
	if err == nil {
		err = unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), into)
	}
	if err != nil {
		Write(w, http.StatusBadRequest, "The body is not the JSON expected: "+strings.TrimPrefix(err.Error(), "json: ")+".")
	}
	return err == nil
}

var kindNames = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.String: "a string",
}

func unmarshal(body []byte, into any) error {
	if !utf8.Valid(body) { // encoding/json would silently replace the bad bytes.
		return errors.New("it is not UTF-8")
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return errors.New("it is empty")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return errors.New("it must be an object")
		}
		return fmt.Errorf("%q must be %s, got %s", mismatch.Field, kindNames[mismatch.Type.Kind()], mismatch.Value)
	}
	if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return errors.New("more follows the object")
	}
	return err
}
