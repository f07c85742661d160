package admission

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"

	"github.com/flyball/flyball/server/internal/problem"
)

// longestRequestID has room for a UUID, a W3C traceparent or a load balancer's trace ID.
const longestRequestID = 128

// template is the part of a refusal's response that is the same each time.
type template struct {
	problem.Problem
	// opening is the body up to the wait, which comes last with the request ID.
	opening string
}

var details = map[Reason]string{
	ReasonOverload: "The server has more work than it can finish.",
	ReasonBudget:   "The request could not have finished in the time it had left.",
	ReasonQuota:    "This client has used its quota.",
	ReasonBulkhead: "A service that this request needs is full.",
	ReasonMemory:   "The server is short of memory.",
	ReasonShutdown: "The server is shutting down.",
}

// templates are prepared ahead because refusing is what an overloaded server does most.
var templates = func() map[Reason]template {
	prepared := map[Reason]template{}
	for reason := range details {
		prepared[reason] = newTemplate(reason, "")
	}
	return prepared
}()

func newTemplate(reason Reason, detail string) template {
	p := problem.Problem{Status: http.StatusTooManyRequests, Detail: cmp.Or(detail, details[reason], "The request was not started."), Reason: string(reason)}
	if reason == ReasonMemory || reason == ReasonShutdown {
		p.Status = http.StatusServiceUnavailable
	}
	return template{p, strings.TrimSuffix(string(p.JSON()), "}") + `,"retryAfterMs":`}
}

// write sends the refusal. The level field may be empty.
func (f *Refusal) write(w http.ResponseWriter, r *http.Request, level string) {
	p, prepared := templates[f.Reason]
	if !prepared || f.Detail != "" {
		p = newTemplate(f.Reason, f.Detail)
	}
	ms := max(1, int64(math.Ceil(f.RetryAfter.Seconds()*1000-1e-6)))

	// One allocation holds the body and the header's values; another, the text that they share.
	space := new(struct {
		values [6]string
		body   [256]byte
	})
	body := append(space.body[:0], p.opening...)
	body = strconv.AppendInt(body, ms, 10)
	const between, closing = `,"requestId":"`, "\"}\n"
	msLength := len(body) - len(p.opening)
	body = appendRequestID(append(body, between...), r)
	text := string(body[len(p.opening):])

	header := w.Header()
	set := func(i int, name, value string) {
		space.values[i] = value
		header[name] = space.values[i : i+1 : i+1]
	}
	set(0, "Retry-After", strconv.FormatInt((ms+999)/1000, 10))
	set(1, "Retry-After-Ms", text[:msLength])
	set(2, "X-Request-Id", text[msLength+len(between):])
	set(3, "Cache-Control", "no-store")
	set(4, "Content-Type", problem.ContentType)
	if level != "" {
		set(5, backpressureField, level)
	}
	if writeRPC(w, r, p.Status, p.Detail, ms) {
		return
	}
	w.WriteHeader(p.Status)
	_, _ = w.Write(append(body, closing...)) // A client that has gone needs no answer.
}

// appendRequestID appends the request's own ID if it is safe to repeat in a header, in JSON and in a log, and
// otherwise a random one.
func appendRequestID(to []byte, r *http.Request) []byte {
	if ids := r.Header["X-Request-Id"]; len(ids) == 1 && validRequestID(ids[0]) {
		return append(to, ids[0]...)
	}
	var random [16]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	binary.LittleEndian.PutUint64(random[8:], rand.Uint64())
	return hex.AppendEncode(to, random[:])
}

func validRequestID(id string) bool {
	for _, c := range []byte(id) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		case c == '-', c == '_', c == '.', c == ':', c == '/', c == '+', c == '=':
		default:
			return false
		}
	}
	return id != "" && len(id) <= longestRequestID
}
