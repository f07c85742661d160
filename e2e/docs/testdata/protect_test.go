package guide

import (
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	workers  = 8
	work     = 50 * time.Millisecond
	capacity = workers * int(time.Second/work) // requests a second

	// The overload is judged once its onset is over.
	onset, judged = 20 * time.Second, 10 * time.Second
)

// TestProtect overloads one route of a service behind the guide's protect, in virtual time.
func TestProtect(t *testing.T) {
	var logged strings.Builder
	log.SetOutput(&logged)
	synctest.Test(t, func(t *testing.T) {
		pool := make(chan struct{}, workers)
		app := http.NewServeMux()
		app.HandleFunc("/orders", func(http.ResponseWriter, *http.Request) {
			pool <- struct{}{}
			time.Sleep(work)
			<-pool
		})
		app.HandleFunc("/about", func(http.ResponseWriter, *http.Request) { time.Sleep(time.Millisecond) })
		handler, err := protect(app)
		require.NoError(t, err)
		get := func(path string) (*httptest.ResponseRecorder, time.Duration) {
			response, start := httptest.NewRecorder(), time.Now()
			handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
			return response, time.Since(start)
		}

		idle, _ := get("/orders")
		assert.Equal(t, http.StatusOK, idle.Code)
		assert.Equal(t, "level=0.00", idle.Header().Get("Backpressure"))

		var requests sync.WaitGroup
		var servedInTime, refused, disturbed atomic.Int32
		for start := time.Now(); time.Since(start) < onset+judged; time.Sleep(time.Second / time.Duration(2*capacity)) {
			late := time.Since(start) >= onset
			requests.Go(func() {
				switch response, took := get("/orders"); {
				case !late:
				case response.Code == http.StatusOK && took < time.Second:
					servedInTime.Add(1)
				case response.Code == http.StatusTooManyRequests && response.Header().Get("Retry-After") != "":
					refused.Add(1)
				}
			})
			requests.Go(func() {
				if response, took := get("/about"); response.Code != http.StatusOK || took > time.Millisecond {
					disturbed.Add(1)
				}
			})
		}
		requests.Wait()
		possible := float64(capacity) * judged.Seconds()
		t.Log(servedInTime.Load(), "served and", refused.Load(), "refused, of twice", possible)
		assert.InEpsilon(t, possible, servedInTime.Load(), 0.1)
		assert.InEpsilon(t, possible, refused.Load(), 0.1)
		assert.Zero(t, disturbed.Load())
	})
	assert.Regexp(t, `admission: route changed state route="GET /orders" state=limited`, logged.String())
	assert.Contains(t, logged.String(), "admission: refusing requests refused.overload=")
}
