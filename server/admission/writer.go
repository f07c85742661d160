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
	// bufferSize is how much of a response net/http takes without touching the connection.
	bufferSize = 2048
)

// responseWriter adds the level as the header goes out, notices streams, and stops the request's clock while the
// client is slow to read. It has every method that net/http's own writers have. httpsnoop would wrap more exactly,
// but costs more than the rest of the middleware together.
type responseWriter struct {
	http.ResponseWriter
	ctx   *requestContext
	field [1]string
	grace *time.Timer

	// buffer joins the small writes that follow the first bufferSize bytes. Stopping the clock for each of a
	// template's would cost more than the template.
	buffer     []byte
	unbuffered bool

	// These are small to keep a requestContext within the allocator's 640 bytes.
	status  uint16
	written uint16 // up to just past bufferSize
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

func (w *responseWriter) mayBuffer(length int) bool {
	if w.written <= bufferSize || len(w.buffer)+length > bufferSize || w.unbuffered {
		return false
	}
	// net/http drops the whole of a write that would pass a declared length. An event must not wait for the next,
	// where an outer writer flushes for the handler.
	w.unbuffered = len(w.buffer) == 0 && (w.Header()["Content-Length"] != nil || w.isEventStream())
	return !w.unbuffered
}

func (w *responseWriter) isEventStream() bool {
	return strings.HasPrefix(w.Header().Get("Content-Type"), "text/event-stream")
}

// send writes out the buffer and then calls write. It stops the clock if they may have to wait for the client.
func (w *responseWriter) send(length int, write func() error) (err error) {
	w.setLevel()
	w.written = uint16(min(int(w.written)+length, bufferSize+1))
	if w.written > bufferSize && w.ctx.permit.pause(forClient) {
		defer w.ctx.permit.resume(forClient)
	}
	if pending := w.buffer; len(pending) > 0 {
		w.buffer = pending[:0]
		_, err = w.ResponseWriter.Write(pending)
	}
	if err == nil {
		err = write()
	}
	w.unbuffered = w.unbuffered || err != nil // so that each later write fails too
	return err
}

// stopBuffering is for when something else may write next.
func (w *responseWriter) stopBuffering() {
	if len(w.buffer) > 0 {
		_ = w.send(0, func() error { return nil }) // The next write will meet the same error.
	}
	w.unbuffered = true
}

func (w *responseWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.status = uint16(status)
		w.setLevel()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *responseWriter) Write(data []byte) (n int, err error) {
	if w.mayBuffer(len(data)) {
		w.buffer = append(w.buffer, data...)
		return len(data), nil
	}
	err = w.send(len(data), func() (err error) { n, err = w.ResponseWriter.Write(data); return })
	return n, err
}

func (w *responseWriter) WriteString(text string) (n int, err error) {
	if w.mayBuffer(len(text)) {
		w.buffer = append(w.buffer, text...)
		return len(text), nil
	}
	err = w.send(len(text), func() (err error) { n, err = io.WriteString(w.ResponseWriter, text); return })
	return n, err
}

// ReadFrom keeps sendfile working.
func (w *responseWriter) ReadFrom(source io.Reader) (n int64, err error) {
	err = w.send(bufferSize+1, func() (err error) { n, err = io.Copy(w.ResponseWriter, source); return })
	return n, err
}

func (w *responseWriter) Flush() { _ = w.FlushError() }

func (w *responseWriter) FlushError() error {
	if permit := &w.ctx.permit; w.grace == nil {
		grace := max(leastStreamGrace, permit.age())
		if w.isEventStream() {
			permit.stream()
		}
		w.grace = time.AfterFunc(grace, permit.stream)
	}
	return w.send(0, w.responseController().Flush)
}

func (w *responseWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.stopBuffering()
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
func (w *responseWriter) Unwrap() http.ResponseWriter {
	w.stopBuffering()
	return w.ResponseWriter
}

func (w *responseWriter) responseController() *http.ResponseController {
	return http.NewResponseController(w.ResponseWriter)
}
