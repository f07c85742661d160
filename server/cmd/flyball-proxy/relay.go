package main

import (
	"context"
	"io"
	"maps"
	"net/http"
	"strconv"
	"sync/atomic"
)

// relay is what ReverseProxy writes to. It keeps the proxy's own fields aside until the final header, since
// ReverseProxy clears them after an interim one, and would repeat those that the service also sets.
// It is also the request's context, so that the transport can find it.
type relay struct {
	http.ResponseWriter
	context.Context
	attempts int
	unsent   int64 // of a response whose length is known
	own      http.Header
	body     upload
	// uploading is whether a body was to come over HTTP/1.
	uploading bool
}

type relayKey struct{}

func (x *relay) Value(key any) any {
	if key == (relayKey{}) {
		return x
	}
	return x.Context.Value(key)
}

// newRelay also takes over the request's body.
func newRelay(w http.ResponseWriter, r *http.Request) *relay {
	x := &relay{ResponseWriter: w, Context: r.Context()}
	if header := w.Header(); len(header) > 0 {
		x.own = maps.Clone(header)
		clear(header)
	}
	if r.ContentLength != 0 {
		x.body.ReadCloser, x.uploading = r.Body, r.ProtoMajor == 1
		r.Body = &x.body
	}
	return x
}

func (x *relay) WriteHeader(status int) {
	if status == http.StatusContinue {
		return // net/http sends its own as the body is first read.
	}
	if status >= http.StatusOK {
		x.complete(x.Header())
	}
	x.ResponseWriter.WriteHeader(status)
}

// Write keeps a slow body moving. ReverseProxy does that only if its length is unknown, or with a timer for each.
func (x *relay) Write(data []byte) (int, error) {
	n, err := x.ResponseWriter.Write(data)
	if x.unsent -= int64(n); x.unsent > 0 && err == nil {
		err = http.NewResponseController(x.ResponseWriter).Flush()
	}
	return n, err
}

func (x *relay) complete(header http.Header) {
	if length := header["Content-Length"]; length != nil {
		x.unsent, _ = strconv.ParseInt(length[0], 10, 64)
	}
	if x.own["Access-Control-Allow-Origin"] != nil { // A browser takes only one of each.
		delete(header, "Access-Control-Allow-Origin")
		delete(header, "Access-Control-Allow-Credentials")
	}
	for name, values := range x.own { // The rest are lists.
		header[name] = append(header[name], values...)
	}
	if header["Content-Type"] == nil {
		header["Content-Type"] = nil // or net/http would guess one, perhaps HTML
	}
	// The service is answering early. net/http would discard the rest of the body to keep the connection, though the
	// service may still be reading it.
	if x.uploading && !x.body.ended.Load() {
		header.Set("Connection", "close")
	}
}

func (x *relay) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// upload is a request's body, and how it ended.
type upload struct {
	io.ReadCloser
	ended, broken atomic.Bool
}

func (u *upload) Read(into []byte) (int, error) {
	n, err := u.ReadCloser.Read(into)
	if err == io.EOF {
		u.ended.Store(true)
	} else if err != nil {
		u.broken.Store(true)
	}
	return n, err
}
