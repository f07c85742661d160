package cities

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/flyball/flyball/demo/internal/problem"
)

// maxQuery is in characters, and over twice the longest name.
const maxQuery = 256

// ServeSearch answers GET /api/search?q=.
func (x *Index) ServeSearch(w http.ResponseWriter, r *http.Request) {
	// A semicolon is punctuation here, and ParseQuery would drop the parameter that holds it.
	params, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	query := params.Get("q")
	if err != nil || !utf8.ValidString(query) {
		problem.Write(w, http.StatusBadRequest, "q must be percent-encoded UTF-8.")
		return
	}
	if length := utf8.RuneCountInString(norm.NFC.String(query)); length > maxQuery {
		problem.Write(w, http.StatusBadRequest, fmt.Sprintf("The search is too long: q has %d characters, and the most is %d.", length, maxQuery))
		return
	}
	found, err := x.Search(r.Context(), query)
	if err != nil {
		problem.Fail(w, r, err)
		return
	}
	problem.JSON(w, http.StatusOK, map[string][]City{"results": found})
}

// ServeCity answers GET /api/cities/{city}.
func (x *Index) ServeCity(w http.ResponseWriter, r *http.Request) {
	id, ok := x.FromPath(w, r)
	if !ok {
		return
	}
	city, err := x.Get(r.Context(), id)
	if err != nil {
		problem.Fail(w, r, err)
		return
	}
	problem.JSON(w, http.StatusOK, city)
}

// FromPath returns the id in r's {city} wildcard. If it is no city's, FromPath answers r and returns false.
func (x *Index) FromPath(w http.ResponseWriter, r *http.Request) (id int64, ok bool) {
	id, err := strconv.ParseInt(r.PathValue("city"), 10, 64)
	if err == nil {
		ok, err = x.Has(r.Context(), id)
	}
	if _, malformed := errors.AsType[*strconv.NumError](err); err != nil && !malformed {
		problem.Fail(w, r, err)
	} else if !ok {
		problem.Write(w, http.StatusNotFound, "No city has this id.")
	}
	return id, ok
}
