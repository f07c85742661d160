package lab

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	origin       = "http://localhost"
	clientHeader = "X-Lab-Client"
	// maxConnections bounds the lab's sockets. Requests beyond it wait for one, as they would in a browser.
	maxConnections = 1500
	// patience ends a request that nobody would still be waiting for.
	patience = 10 * time.Second
)

// self makes real requests to this server. It dials one fixed address, and uses no proxy and no redirect.
type self struct {
	client *http.Client
}

func newSelf(addr *net.TCPAddr) *self {
	return &self{client: &http.Client{
		Timeout:       patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			// For a listener on every interface, this dials the local system.
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", addr.String())
			},
			MaxConnsPerHost:     maxConnections,
			MaxIdleConnsPerHost: maxConnections,
			IdleConnTimeout:     patience,
		},
	}}
}

// send returns the response with its body read and closed, or nil if there was none.
func (s *self) send(ctx context.Context, method, path string, header http.Header, body string) *http.Response {
	request, err := http.NewRequestWithContext(ctx, method, origin+path, strings.NewReader(body))
	if err != nil {
		return nil
	}
	request.Header = header
	response, err := s.client.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return nil
	}
	return response
}
