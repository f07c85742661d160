package jobs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/server/internal/problem"
)

const idempotencyHeader = "Idempotency-Key"

// Parser checks a request, whose body has been read, and says what job it asks for and who the caller is. The
// Submission's IdempotencyKey is filled in afterwards. An *InputError is answered with 400, an *admission.Refusal as
// itself, and any other error with 503.
type Parser func(r *http.Request, body []byte) (Submission, error)

// AcceptHandler enqueues a job for each request, under its Idempotency-Key header, and answers 202 with a Location of
// statusPath followed by the job's ID. Serve StatusHandler there.
//
// The header may be bare or quoted: abc and "abc" are the same key. Errors have RFC 9457 bodies, and none is remembered
// as a key's answer. Payloads are compared byte for byte, so if clients may spell a repeat differently, have parse
// encode again what it has checked.
func (q *Queue) AcceptHandler(statusPath string, parse Parser) http.Handler {
	statusPath = strings.TrimSuffix(statusPath, "/") + "/"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		receipt, err := q.acceptRequest(w, r, parse)
		if err != nil {
			q.writeError(w, r, err)
			return
		}
		location := statusPath + receipt.ID
		w.Header().Set("Location", location)
		writeJSON(w, http.StatusAccepted, map[string]string{"id": receipt.ID, "location": location})
	})
}

func (q *Queue) acceptRequest(w http.ResponseWriter, r *http.Request, parse Parser) (Receipt, error) {
	key, err := idempotencyKey(r.Header)
	if err != nil {
		return Receipt{}, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, q.config.MaxPayload))
	if is[*http.MaxBytesError](err) {
		return Receipt{}, ErrTooLarge
	}
	if err != nil {
		return Receipt{}, errBodyCut
	}
	submission, err := parse(r, body)
	if err != nil {
		return Receipt{}, err
	}
	submission.IdempotencyKey = key
	return q.Enqueue(r.Context(), submission)
}

// StatusHandler answers with the Status of the job whose ID ends the request's path, or with 404. The ID holds 128
// random bits, and whoever has it can read the status.
func (q *Queue) StatusHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := q.Status(r.Context(), path.Base(r.URL.Path))
		if err != nil {
			q.writeError(w, r, err)
			return
		}
		writeJSON(w, http.StatusOK, status)
	})
}

var (
	errBodyCut = errors.New("the body did not arrive whole")

	quotedKey = regexp.MustCompile(`^"((?:[^"\\]|\\["\\])*)"$`)
	unescape  = strings.NewReplacer(`\\`, `\`, `\"`, `"`)
)

// idempotencyKey reads the IETF draft's quoted string, or the bare key that most clients send, as the same key.
func idempotencyKey(header http.Header) (string, error) {
	values := header.Values(idempotencyHeader)
	if len(values) != 1 {
		return "", &InputError{idempotencyHeader, fmt.Sprintf("must be sent as one header, got %d", len(values))}
	}
	key := strings.TrimSpace(values[0])
	if !strings.HasPrefix(key, `"`) {
		return key, nil
	}
	match := quotedKey.FindStringSubmatch(key)
	if match == nil {
		return "", &InputError{idempotencyHeader, `must be one string, such as "8e03978e-40d5-43e8-bc93-6894a57f9324"`}
	}
	return unescape.Replace(match[1]), nil
}

func (q *Queue) writeError(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case is[*InputError](err), is[*admission.Refusal](err):
		WriteError(w, r, err)
	case errors.Is(err, ErrTooLarge):
		problem.Problem{Status: http.StatusRequestEntityTooLarge, Detail: fmt.Sprintf("The body may be at most %d bytes.", q.config.MaxPayload)}.Write(w)
	case errors.Is(err, errBodyCut):
		// Not a 400, which would tell a client to give the write up.
		problem.Problem{Status: http.StatusRequestTimeout, Detail: "The body did not arrive whole."}.Write(w)
	case errors.Is(err, ErrKeyReused):
		problem.Problem{Status: http.StatusUnprocessableEntity, Field: idempotencyHeader, Detail: "This Idempotency-Key was used for a different request."}.Write(w)
	case errors.Is(err, ErrInProgress):
		w.Header().Set("Retry-After", "1")
		problem.Problem{Status: http.StatusConflict, Detail: "A request with this Idempotency-Key is still being stored."}.Write(w)
	case errors.Is(err, ErrNotFound):
		problem.Problem{Status: http.StatusNotFound, Detail: "There is no such job, or its status has expired."}.Write(w)
	default:
		if r.Context().Err() == nil {
			q.warn("a request failed", err)
		}
		WriteError(w, r, err)
	}
}

// WriteError answers as AcceptHandler does for a Parser's error, for the routes that stand beside it.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	if input, ok := errors.AsType[*InputError](err); ok {
		problem.Problem{Status: http.StatusBadRequest, Field: input.Field, Detail: input.Error()}.Write(w)
	} else if !admission.Refuse(w, r, err) {
		// Not a 429, which would promise that nothing was stored.
		w.Header().Set("Retry-After", "1")
		problem.Problem{Status: http.StatusServiceUnavailable, Detail: "Storage did not answer. Send the same request again."}.Write(w)
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}
