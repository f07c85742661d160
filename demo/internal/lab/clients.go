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

// debouncedClient is a debounce at its best: each key aborts the request before, which spares the server most.
func debouncedClient(ctx context.Context, get fetch, _ *http.Response) client {
	abort := func() {}
	return func(path string, show func()) {
		abort()
		var request context.Context
		request, abort = context.WithCancel(ctx)
		time.AfterFunc(debounce, func() {
			if request.Err() == nil && succeeded(get(request, path)) {
				show()
			}
		})
	}
}
