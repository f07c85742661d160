package admission_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/flyball/flyball/server/admission"
)

func Example() {
	limiter, err := admission.New(admission.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer limiter.Close()
	handler := limiter.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))

	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(response.Body, response.Header().Get("Backpressure"))
	// Output: hello level=0.00
}

// The middleware protects a service in any language when it wraps a reverse proxy.
func Example_proxy() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "from behind") }))
	defer service.Close()
	target, err := url.Parse(service.URL)
	if err != nil {
		log.Fatal(err)
	}
	limiter, err := admission.New(admission.Config{ClientKey: admission.RemoteIP})
	if err != nil {
		log.Fatal(err)
	}
	defer limiter.Close()
	handler := limiter.Middleware(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target); r.SetXForwarded() },
		Transport: &http.Transport{MaxIdleConnsPerHost: 1000}, // The default of 2 would reconnect for most requests.
	})

	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(response.Body)
	// Output: from behind
}

func ExampleLimiter_AcquireFor() {
	limiter, err := admission.New(admission.Config{Quota: admission.Quota{Limit: 2, Window: time.Hour}})
	if err != nil {
		log.Fatal(err)
	}
	defer limiter.Close()
	for range 3 {
		permit, err := limiter.AcquireFor(context.Background(), admission.Caller{Client: "account 7"})
		if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
			fmt.Println("refused:", refusal.Reason)
			continue
		}
		fmt.Println("working")
		permit.Release()
	}
	// Output:
	// working
	// working
	// refused: quota
}

func ExampleBulkhead() {
	database, err := admission.NewBulkhead(admission.BulkheadConfig{Limit: 8})
	if err != nil {
		log.Fatal(err)
	}
	search := func(w http.ResponseWriter, r *http.Request) {
		permit, err := database.Acquire(r.Context())
		if err != nil {
			admission.Refuse(w, r, err)
			return
		}
		defer permit.Release()
		fmt.Println("connections in use:", database.Stats().InFlight)
	}
	search(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/search", nil))
	// Output: connections in use: 1
}
