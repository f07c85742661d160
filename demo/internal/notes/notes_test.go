package notes

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/demo/internal/database"
)

func newHandler(t *testing.T) Handler {
	store, err := database.OpenStore(t.Context(), t.TempDir(), &database.Faults{})
	require.NoError(t, err)
	t.Cleanup(func() { store.Close() })
	return Handler{store, func(http.ResponseWriter, *http.Request) (int64, bool) { return 7, true }}
}

func call(serve http.HandlerFunc, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	serve(w, httptest.NewRequest(http.MethodPut, "/", strings.NewReader(body)))
	return w
}

func TestAnOlderTextNeverReplacesANewerOne(t *testing.T) {
	h := newHandler(t)
	assert.JSONEq(t, `{"text":"","version":0}`, call(h.Get, "").Body.String())
	for _, step := range []struct {
		story, body string
		status      int
		after       string
	}{
		{"a first save", `{"text":"a","version":0}`, 200, `{"text":"a","version":1}`},
		{"its repeat", `{"text":"a","version":0}`, 200, `{"text":"a","version":1}`},
		{"a save by one who has not seen it", `{"text":"b","version":0}`, 409, `{"text":"a","version":1}`},
		{"a version from the future", `{"text":"b","version":5}`, 409, `{"text":"a","version":1}`},
		{"an editor starts", `{"text":"c","version":1,"editor":"x","edit":1}`, 200, `{"text":"c","version":2}`},
		{"and goes on before hearing back", `{"text":"cde","version":1,"editor":"x","edit":3}`, 200, `{"text":"cde","version":3}`},
		{"its earlier edit comes late", `{"text":"cd","version":3,"editor":"x","edit":2}`, 200, `{"text":"cde","version":3}`},
		{"another editor takes over", `{"text":"","version":3,"editor":"y","edit":1}`, 200, `{"text":"","version":4}`},
		{"so the first is out of date", `{"text":"cdef","version":3,"editor":"x","edit":4}`, 409, `{"text":"","version":4}`},
	} {
		assert.Equal(t, step.status, call(h.Put, step.body).Code, step.story)
		assert.JSONEq(t, step.after, call(h.Get, "").Body.String(), step.story)
	}
}

func TestBadInputNamesItsCauseAndLosesNothing(t *testing.T) {
	h := newHandler(t)
	require.Equal(t, 200, call(h.Put, "\ufeff"+`{"Text": "kept", "version": 0}`+"\r\n").Code)
	for body, cause := range map[string]string{
		`{"version":1}`:                         `\"text\" is missing`,
		`{"text":"a"}`:                          `\"version\" must be`,
		`{"text":"a","version":"one"}`:          `version must be a whole number`,
		`{"txt":"a","version":1}`:               `txt is not a field`,
		`{"text":"a","version":1,"editor":"x"}`: `\"edit\" must count`,
		`{"text":"a","version":1}{}`:            "after top-level value",
		"{\"text\":\"s\xe3o\",\"version\":1}":   "text must be UTF-8",
		`[]`:                                    "must be a JSON object",
		`{"text":"` + strings.Repeat("é", maxText+1) + `","version":1}`: "over 10000 characters",
		strings.Repeat(" ", maxBody+1):                                  "over 131072 bytes",
	} {
		w := call(h.Put, body)
		assert.Contains(t, []int{400, 413}, w.Code, cause)
		assert.Contains(t, w.Body.String(), cause)
	}
	assert.JSONEq(t, `{"text":"kept","version":1}`, call(h.Get, "").Body.String())
}
