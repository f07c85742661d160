package admission_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

func byAccount(r *http.Request) string { return r.Header.Get("Account") }

func TestLowPriorityIsShedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{Classify: func(r *http.Request) admission.Priority {
			return map[string]admission.Priority{"/pay": admission.High, "/export": admission.Low, "/ping": admission.Exempt}[r.URL.Path]
		}})
		high, normal := &traffic{perSecond: 10, path: "/pay"}, &traffic{perSecond: 40}
		claimsHigh := &traffic{perSecond: 70, path: "/export", fields: []string{"Backpressure", "priority=high"}}
		asksLow := &traffic{perSecond: 70, path: "/pay", fields: []string{"Backpressure", " Priority = LOW ;x, other=1"}}
		offer(limiter.Middleware(workers(4, 50*time.Millisecond)), 20*time.Second, high, normal, claimsHigh, asksLow)
		assert.Greater(t, high.success(), 0.98)
		assert.Greater(t, normal.success(), 0.95)
		assert.Less(t, claimsHigh.success(), 0.35)
		assert.Less(t, asksLow.success(), 0.35)
	})
}

func TestOneClientCannotCrowdOutTheRest(t *testing.T) {
	for name, others := range map[string]int{"one other": 1, "thirty others": 30} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limiter := newLimiter(t, admission.Config{ClientKey: byAccount})
				flows := []*traffic{{perSecond: 216, fields: []string{"Account", "greedy"}}}
				for i := range others {
					flows = append(flows, &traffic{perSecond: 24 / float64(others), fields: []string{"Account", strconv.Itoa(i)}})
				}
				offer(limiter.Middleware(workers(4, 50*time.Millisecond)), 40*time.Second, flows...)
				var sent, served int64
				for _, flow := range flows[1:] {
					sent, served = sent+flow.sent.Load(), served+flow.served.Load()
				}
				assert.Greater(t, float64(served)/float64(sent), 0.9)
				assert.Greater(t, served+flows[0].served.Load(), int64(0.95*80*40), "the greedy one gets the rest")
			})
		})
	}
}

func TestGreedyClientsShareAlike(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{ClientKey: byAccount})
		more := &traffic{perSecond: 240, fields: []string{"Account", "a"}}
		less := &traffic{perSecond: 60, fields: []string{"Account", "b"}}
		offer(limiter.Middleware(workers(4, 50*time.Millisecond)), 20*time.Second, more, less)
		assert.InDelta(t, 0.45, float64(less.served.Load())/float64(less.served.Load()+more.served.Load()), 0.1)
	})
}

func TestRemoteIPIgnoresForwardedHeaders(t *testing.T) {
	for peer, key := range map[string]string{
		"192.0.2.7:1234":           "192.0.2.7",
		"[::ffff:192.0.2.7]:1":     "192.0.2.7",
		"[2001:db8:1:2:3:4:5:6]:1": "2001:db8:1:2::/64",
		"[fe80::1%eth0]:1":         "fe80::/64",
		"192.0.2.7":                "192.0.2.7",
	} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.RemoteAddr = peer
		request.Header.Set("X-Forwarded-For", "203.0.113.1")
		assert.Equal(t, key, admission.RemoteIP(request))
	}
}

func TestQuotaIsAnnouncedAndKeptPerClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newLimiter(t, admission.Config{ClientKey: byAccount, Quota: admission.Quota{Limit: 3, Window: 6 * time.Second}})
		handler := limiter.Middleware(workers(1, 0))
		for _, want := range []string{`"client";r=2;t=2`, `"client";r=1;t=4`, `"client";r=0;t=2`} {
			response := get(handler, "/", "Account", "a")
			assert.Equal(t, http.StatusOK, response.Code)
			assert.Equal(t, want, response.Header().Get("RateLimit"))
			assert.Equal(t, `"client";q=3;w=6`, response.Header().Get("RateLimit-Policy"))
		}
		refused := get(handler, "/", "Account", "a")
		require.Equal(t, http.StatusTooManyRequests, refused.Code)
		assert.Contains(t, refused.Body.String(), `"reason":"quota"`)
		assert.Equal(t, "level=0.00", refused.Header().Get("Backpressure"), "a spent quota is not a busy server")
		assert.Equal(t, http.StatusOK, get(handler, "/", "Account", "b").Code)
		assert.Equal(t, http.StatusOK, get(handler, "/healthz", "Account", "a").Code)
		_, err := limiter.AcquireFor(t.Context(), admission.Caller{Client: "a"})
		assert.Equal(t, admission.ReasonQuota, reasonOf(err))

		wait, err := time.ParseDuration(refused.Header().Get("Retry-After-Ms") + "ms")
		require.NoError(t, err)
		assert.InDelta(t, 2.1, wait.Seconds(), 0.101)
		time.Sleep(wait)
		assert.Equal(t, http.StatusOK, get(handler, "/", "Account", "a").Code)
	})
}
