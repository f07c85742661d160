package lab

import (
	"context"
	"net/http"
	"time"
)

const debounce = 300 * time.Millisecond

// fetch gets a path. Its response is nil if there was none.
type fetch func(ctx context.Context, path string) *http.Response

// client is called at each key, by one goroutine. It calls show if and when it has the results for path.
type client func(path string, show func())

// clients are the ways that a typist's page can be written. Each stops when its context ends.
var clients = map[string]func(context.Context, fetch) client{
	"plain":    plainClient,
	"debounce": debouncedClient,
	"flyball":  governedClient,
}

func succeeded(response *http.Response) bool {
	return response != nil && response.StatusCode == http.StatusOK
}

func plainClient(ctx context.Context, get fetch) client {
	return func(path string, show func()) {
		go func() {
			if succeeded(get(ctx, path)) {
				show()
			}
		}()
	}
}

// debouncedClient waits for quiet, and then aborts the request before and sends its own.
func debouncedClient(ctx context.Context, get fetch) client {
	var timer *time.Timer
	var abortWaiting, abortSent context.CancelFunc = nil, func() {}
	return func(path string, show func()) {
		if timer != nil && timer.Stop() {
			abortWaiting()
		} else if timer != nil {
			abortSent = abortWaiting
		}
		request, abort := context.WithCancel(ctx)
		abortWaiting = abort
		abortBefore := abortSent
		timer = time.AfterFunc(debounce, func() {
			defer abort()
			abortBefore()
			if ctx.Err() == nil && succeeded(get(request, path)) {
				show()
			}
		})
	}
}
