package lab

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

const debounce = 300 * time.Millisecond

// fetch gets a path. Its response is nil if there was none.
type fetch func(ctx context.Context, path string) *http.Response

// client is called at each key, by one goroutine. It calls show if and when it has the results for path.
type client func(path string, show func())

// kinds are the keys of clients, in the order that a mixed crowd takes them.
var kinds = []string{"plain", "debounce", "flyball"}

// clients are the ways that a typist's page can be written. Each is given the page's own response, and stops
// when its context ends.
var clients = map[string]func(ctx context.Context, get fetch, page *http.Response) client{
	"plain":    plainClient,
	"debounce": debouncedClient,
	"flyball":  governedClient,
}

func succeeded(response *http.Response) bool {
	return response != nil && response.StatusCode == http.StatusOK
}

func plainClient(ctx context.Context, get fetch, _ *http.Response) client {
	return func(path string, show func()) {
		go func() {
			if succeeded(get(ctx, path)) {
				show()
			}
		}()
	}
}

// debouncedClient waits for quiet, and then aborts the request before and sends its own.
func debouncedClient(ctx context.Context, get fetch, _ *http.Response) client {
	var timer *time.Timer
	var abortSent atomic.Pointer[context.CancelFunc]
	return func(path string, show func()) {
		if timer != nil {
			timer.Stop()
		}
		timer = time.AfterFunc(debounce, func() {
			request, abort := context.WithCancel(ctx)
			defer abort()
			if abortBefore := abortSent.Swap(&abort); abortBefore != nil {
				(*abortBefore)()
			}
			if succeeded(get(request, path)) {
				show()
			}
		})
	}
}
