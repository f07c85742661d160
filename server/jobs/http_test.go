package jobs

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) post(body io.Reader, keys ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/jobs", body)
	request.Header[idempotencyHeader] = keys
	response := httptest.NewRecorder()
	r.AcceptHandler("/status", func(_ *http.Request, body []byte) (Submission, error) {
		switch string(body) {
		case "bad":
			return Submission{}, &InputError{"city", "is required"}
		case "unlucky":
			return Submission{}, errors.New("secret")
		}
		return Submission{Payload: body}, nil
	}).ServeHTTP(response, request)
	return response
}

func (r *rig) get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	r.StatusHandler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestAcceptAndStatus(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	first := r.post(strings.NewReader("a"), `"k\"\\1"`)
	require.Equal(t, http.StatusAccepted, first.Code)
	location := first.Header().Get("Location")
	assert.JSONEq(t, `{"state":"queued","attempts":0}`, r.get(location).Body.String())

	var j journal
	r.work(j.handle)
	r.awaitDepth(0)
	assert.JSONEq(t, `{"state":"done","attempts":1,"result":"a"}`, r.get(location).Body.String())
	assert.Equal(t, "no-store", r.get(location).Header().Get("Cache-Control"))
	for _, spelling := range []string{`"k\"\\1"`, `k"\1`, ` "k\"\\1" `} {
		assert.Equal(t, first, r.post(strings.NewReader("a"), spelling))
	}

	// Knowing the caller and the key gives the first half of the ID, and no more.
	for _, id := range []string{newID("", `k"\1`), addressOf(newID("", `k"\1`)), "*", strings.Repeat(">", 44), strings.Repeat("%0A", 44)} {
		assert.Equal(t, http.StatusNotFound, r.get("/status/"+id).Code, id)
	}
}

func TestRequestsThatAreNotAccepted(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{MaxJobs: 1, MaxPayload: 10})
	body := strings.NewReader
	require.Equal(t, http.StatusAccepted, r.post(body("0123456789"), "used").Code)
	for _, c := range []struct {
		response *httptest.ResponseRecorder
		status   int
		detail   string
	}{
		{r.post(body("a")), 400, "Idempotency-Key must be sent"},
		{r.post(body("a"), "x", "y"), 400, "one header, got 2"},
		{r.post(body("a"), `""`), 400, "Idempotency-Key must be 1 to 255 bytes, got 0"},
		{r.post(body("a"), strings.Repeat("k", 256)), 400, "got 256"},
		{r.post(body("a"), `"x", "y"`), 400, "must be one string"},
		{r.post(body("bad"), "k"), 400, "city is required"},
		{r.post(iotest.ErrReader(io.ErrUnexpectedEOF), "k"), 408, "did not arrive"},
		{r.post(body("0123456789a"), "k"), 413, "at most 10 bytes"},
		{r.post(body("a"), "used"), 422, "different request"},
		{r.post(body("a"), "k"), 429, "queue is full"},
		{r.post(body("unlucky"), "k"), 503, "Send the same request again"},
	} {
		var problem struct{ Detail string }
		require.NoError(t, json.Unmarshal(c.response.Body.Bytes(), &problem))
		assert.Equal(t, c.status, c.response.Code, c.detail)
		assert.Contains(t, problem.Detail, c.detail)
		assert.Equal(t, "application/problem+json", c.response.Header().Get("Content-Type"))
		assert.Equal(t, c.status >= 429, c.response.Header().Get("Retry-After") != "", c.detail)
	}
	assert.Equal(t, 1, r.count(&r.store.waiting))
}

func TestAKeyThatIsStillBeingStoredIsA409(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.intercept(func(func() error) error { return errConflict }, &r.store.waiting)
	response := r.post(strings.NewReader("a"), "k")
	assert.Equal(t, http.StatusConflict, response.Code)
	assert.Equal(t, "1", response.Header().Get("Retry-After"))
}

func TestABrokerThatIsAwayIsA503(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	id := r.add("", "a")
	r.conn.Close()
	assert.Equal(t, http.StatusServiceUnavailable, r.post(strings.NewReader("a"), "k").Code)
	assert.Equal(t, http.StatusServiceUnavailable, r.get("/status/"+id).Code)
	r.until("Stats says so", func() bool { return !r.Stats().BrokerUp })
}
