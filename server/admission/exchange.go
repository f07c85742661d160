package admission

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// leastStreamGrace is the least time that a handler has to return after its first flush. A proxy flushes every
// response of unknown length, so a flush alone does not make a stream.
const leastStreamGrace = 10 * time.Millisecond

type exchangeKey struct{}

// exchange is one admitted request, in one allocation. It is the request's context, so that a Bulkhead can find it.
type exchange struct {
	context.Context
	caller  Caller
	began   seconds
	permit  Permit
	level   atomic.Int32 // hundredths
	writer  responseWriter
	request http.Request
}

func (x *exchange) Value(key any) any {
	if key == (exchangeKey{}) {
		return x
	}
	return x.Context.Value(key)
}

func (x *exchange) serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	x.began = x.permit.slot.start
	x.writer = responseWriter{ResponseWriter: w, exchange: x}
	x.request = *r.WithContext(x)
	how := cutShort // if it panics
	defer func() {
		x.permit.end(how)
		if x.writer.grace != nil {
			x.writer.grace.Stop()
		}
		// Outer handlers read the route from their request, and net/http deletes uploads' files through it.
		if x.request.Pattern != r.Pattern {
			r.Pattern = x.request.Pattern
		}
		if x.request.MultipartForm != r.MultipartForm {
			r.MultipartForm = x.request.MultipartForm
		}
	}()
	next.ServeHTTP(&x.writer, &x.request)
	x.writer.stamp()
	switch status := x.writer.status; {
	case x.Err() != nil, status == http.StatusTooManyRequests:
	case status >= http.StatusInternalServerError:
		how = failed
	default:
		how = finished
	}
}

// callerNow is the caller with what is left of its budget.
func (x *exchange) callerNow() Caller {
	caller := x.caller
	if caller.Budget != 0 {
		caller.Budget = max(1, caller.Budget-duration(x.permit.gate.now()-x.began))
	}
	return caller
}

func (x *exchange) raiseLevel(level float64) {
	for to := hundredths(level); ; {
		if was := x.level.Load(); was >= to || x.level.CompareAndSwap(was, to) {
			return
		}
	}
}

// responseWriter adds the level as the header goes out, and notices streams. httpsnoop would wrap more exactly, but
// costs more than the rest of the middleware together.
type responseWriter struct {
	http.ResponseWriter
	exchange *exchange
	field    [1]string
	status   int
	grace    *time.Timer
}

// stamp sets the level, once. If a service behind a proxy has set a higher one, that stays.
func (w *responseWriter) stamp() {
	if w.field[0] != "" {
		return
	}
	w.field[0] = levelFields[w.exchange.level.Load()]
	header := w.Header()
	if theirs := header[backpressureField]; len(theirs) == 0 || theirs[0] < w.field[0] {
		header[backpressureField] = w.field[:]
	}
}

func (w *responseWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.status = status
		w.stamp()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *responseWriter) Write(data []byte) (int, error) {
	w.stamp()
	return w.ResponseWriter.Write(data)
}

func (w *responseWriter) WriteString(text string) (int, error) {
	w.stamp()
	return io.WriteString(w.ResponseWriter, text)
}

// ReadFrom keeps sendfile working.
func (w *responseWriter) ReadFrom(source io.Reader) (int64, error) {
	w.stamp()
	return io.Copy(w.ResponseWriter, source)
}

func (w *responseWriter) Flush() { _ = w.FlushError() }

func (w *responseWriter) FlushError() error {
	w.stamp()
	if x := w.exchange; w.grace == nil {
		grace := max(leastStreamGrace, duration(x.permit.gate.now()-x.began))
		if strings.HasPrefix(w.Header().Get("Content-Type"), "text/event-stream") {
			x.permit.stream()
		}
		w.grace = time.AfterFunc(grace, x.permit.stream)
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *responseWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.exchange.permit.stream()
	}
	return conn, buffers, err
}

// Unwrap lets http.ResponseController reach deadlines and full duplex.
func (w *responseWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
