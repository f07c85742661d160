package admission

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	// leastStreamGrace is the least time that a handler has to return after its first flush. A proxy flushes every
	// response of unknown length, so a flush alone does not make a stream.
	leastStreamGrace = 10 * time.Millisecond
	// buffered is how much of a response net/http takes without touching the connection.
	buffered = 2048
)

// responseWriter adds the level as the header goes out, notices streams, and stops the request's clock while the
// client is slow to read. It has every method that net/http's own writers have. httpsnoop would wrap more exactly,
// but costs more than the rest of the middleware together.
type responseWriter struct {
	http.ResponseWriter
	ctx     *requestContext
	field   [1]string
	status  int
	written int
	grace   *time.Timer
}

// setLevel sets the level, once. If a service behind a proxy has set a higher one, that stays.
func (w *responseWriter) setLevel() {
	if w.field[0] != "" {
		return
	}
	w.field[0] = levelFields[w.ctx.level.Load()]
	header := w.Header()
	if theirs := header[backpressureField]; len(theirs) == 0 || theirs[0] < w.field[0] {
		header[backpressureField] = w.field[:]
	}
	w.ctx.permit.controller.setPageLevel(header, &w.ctx.request)
}

// mayBlock prepares to write, and reports whether the clock was stopped for it.
func (w *responseWriter) mayBlock(length int) bool {
	w.setLevel()
	w.written = min(w.written+length, buffered+1)
	return w.written > buffered && w.ctx.permit.pause(forClient)
}

func (w *responseWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.status = status
		w.setLevel()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *responseWriter) Write(data []byte) (int, error) {
	if w.mayBlock(len(data)) {
		defer w.ctx.permit.resume(forClient)
	}
	return w.ResponseWriter.Write(data)
}

func (w *responseWriter) WriteString(text string) (int, error) {
	if w.mayBlock(len(text)) {
		defer w.ctx.permit.resume(forClient)
	}
	return io.WriteString(w.ResponseWriter, text)
}

// ReadFrom keeps sendfile working.
func (w *responseWriter) ReadFrom(source io.Reader) (int64, error) {
	if w.mayBlock(buffered + 1) {
		defer w.ctx.permit.resume(forClient)
	}
	return io.Copy(w.ResponseWriter, source)
}

func (w *responseWriter) Flush() { _ = w.FlushError() }

func (w *responseWriter) FlushError() error {
	if x := w.ctx; w.grace == nil {
		grace := max(leastStreamGrace, duration(x.permit.controller.now()-x.permit.admittedAt))
		if strings.HasPrefix(w.Header().Get("Content-Type"), "text/event-stream") {
			x.permit.stream()
		}
		w.grace = time.AfterFunc(grace, x.permit.stream)
	}
	if w.mayBlock(0) {
		defer w.ctx.permit.resume(forClient)
	}
	return w.responseController().Flush()
}

func (w *responseWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := w.responseController().Hijack()
	if err == nil {
		w.ctx.permit.stream()
	}
	return conn, buffers, err
}

// CloseNotify is for frameworks that assume it, as Gin does for streams.
func (w *responseWriter) CloseNotify() <-chan bool {
	if notifier, ok := w.ResponseWriter.(interface{ CloseNotify() <-chan bool }); ok {
		return notifier.CloseNotify()
	}
	gone := make(chan bool, 1)
	context.AfterFunc(w.ctx.Context, func() { gone <- true })
	return gone
}

func (w *responseWriter) Push(target string, options *http.PushOptions) error {
	if pusher, ok := w.ResponseWriter.(http.Pusher); ok {
		return pusher.Push(target, options)
	}
	return http.ErrNotSupported
}

func (w *responseWriter) SetReadDeadline(t time.Time) error {
	return w.responseController().SetReadDeadline(t)
}
func (w *responseWriter) SetWriteDeadline(t time.Time) error {
	return w.responseController().SetWriteDeadline(t)
}
func (w *responseWriter) EnableFullDuplex() error { return w.responseController().EnableFullDuplex() }

// Unwrap leads to the writer underneath, for whatever else that can do.
func (w *responseWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *responseWriter) responseController() *http.ResponseController {
	return http.NewResponseController(w.ResponseWriter)
}
