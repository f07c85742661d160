package browser

import (
	"net/http"
	"net/http/httptest"
	"sync"
)

var usedAddresses sync.Map

// NewOrigin returns an unstarted server on a port that no earlier one of this process has had. The system hands out
// a closed server's port again, and a profile that visited both would carry its storage and cache from one to the other.
func NewOrigin(handler http.Handler) *httptest.Server {
	for {
		server := httptest.NewUnstartedServer(handler)
		if _, used := usedAddresses.LoadOrStore(server.Listener.Addr().String(), true); !used {
			return server
		}
		defer server.Close() // Until then, the system cannot offer this port again.
	}
}
