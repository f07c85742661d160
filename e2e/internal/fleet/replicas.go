package fleet

import (
	"context"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
)

// Replicas are proxies with the same flags.
type Replicas []*Process

// StartReplicas runs three.
func StartReplicas(ctx context.Context, upstream string, flags ...string) (all Replicas, err error) {
	for range 3 {
		p, err := Proxy(ctx, upstream, flags...)
		if err != nil {
			all.Kill()
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

// Kill kills them all.
func (all Replicas) Kill() {
	for _, p := range all {
		p.Kill()
	}
}

// Balancer sends requests to each in turn, and counts the refusals.
func (all Replicas) Balancer(refused *atomic.Int64) http.Handler {
	var turn atomic.Int64
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(all[int(turn.Add(1))%len(all)].URL, "://")
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusTooManyRequests {
				refused.Add(1)
			}
			return nil
		},
	}
}

// Burst is what became of requests that were sent at once.
type Burst struct {
	// Statuses counts the answers, and under 0 the requests that got none.
	Statuses map[int]int
	// Quotas has the RateLimit field of each 200.
	Quotas []string
}

// Burst spreads requests evenly over the replicas, with this key in Api-Key.
func (all Replicas) Burst(ctx context.Context, key string, count int) Burst {
	result := Burst{Statuses: map[int]int{}}
	transport := &http.Transport{DisableKeepAlives: true}
	var mu sync.Mutex
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() {
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, all[i%len(all)].URL, nil) // The URL is a listener's.
			request.Header.Set("Api-Key", key)
			response, err := transport.RoundTrip(request)
			if err != nil {
				response = &http.Response{Body: http.NoBody}
			}
			defer response.Body.Close()
			_, _ = io.Copy(io.Discard, response.Body)
			mu.Lock()
			defer mu.Unlock()
			if result.Statuses[response.StatusCode]++; response.StatusCode == http.StatusOK {
				result.Quotas = append(result.Quotas, response.Header.Get("RateLimit"))
			}
		})
	}
	group.Wait()
	return result
}
