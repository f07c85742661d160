package admission

import (
	"context"
	"io"
	"net/http"
)

type requestKey struct{}

// requestContext is one admitted request, in one allocation. A Bulkhead finds it as the request's context.
type requestContext struct {
	context.Context
	caller  Caller
	permit  Permit
	level   atomicLevel
	writer  responseWriter
	request http.Request
}

func (x *requestContext) Value(key any) any {
	if key == (requestKey{}) {
		return x
	}
	return x.Context.Value(key)
}

func (x *requestContext) serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	x.writer.ResponseWriter, x.writer.ctx = w, x
	x.request = *r.WithContext(x)
	if r.Body != nil && r.Body != http.NoBody {
		x.request.Body = &requestBody{r.Body, &x.permit}
	}
	served := false // if it panics
	defer func() {
		x.permit.end(served)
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
	defer x.writer.stopBuffering()
	next.ServeHTTP(&x.writer, &x.request)
	x.writer.setLevel()
	if w := &x.writer; x.Err() == nil {
		served = w.status != http.StatusTooManyRequests && w.status < http.StatusInternalServerError
	} else { // A handler that does not notice that its caller has gone still does all the work.
		served = w.status < http.StatusBadRequest && (w.status != 0 || w.written > 0)
	}
}

// callerNow is the caller with what is left of its budget.
func (x *requestContext) callerNow() Caller {
	caller := x.caller
	if caller.Budget != 0 {
		caller.Budget = max(1, caller.Budget-x.permit.age())
	}
	return caller
}

// hearBulkhead counts a bulkhead's level towards the request's, and towards that of the fullest route.
func (x *requestContext) hearBulkhead(level float64) {
	x.level.raise(level)
	x.permit.controller.bulkheadHeard.raise(level)
}

// requestBody stops the request's clock while the client is slow to send.
type requestBody struct {
	io.ReadCloser
	permit *Permit
}

func (b *requestBody) Read(into []byte) (int, error) {
	if b.permit.pause(forClient) {
		defer b.permit.resume(forClient)
	}
	return b.ReadCloser.Read(into)
}

// Close may read what is left of the body.
func (b *requestBody) Close() error {
	if b.permit.pause(forClient) {
		defer b.permit.resume(forClient)
	}
	return b.ReadCloser.Close()
}
