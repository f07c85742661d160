package problem

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/flyball/flyball/demo/internal/object"
)

// Decode reads r's body, of at most limit bytes, with [object.Read]. If it cannot, it answers with the cause and
// returns false.
func Decode(w http.ResponseWriter, r *http.Request, limit int64, into map[string]any) bool {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		Write(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is over %d bytes.", limit))
		return false
	}
	if err == nil {
		err = object.Read(body, into)
	}
	if err != nil {
		Write(w, http.StatusBadRequest, err.Error())
	}
	return err == nil
}
