package admission_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/cors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/server/admission"
)

func TestRefusalHasEveryField(t *testing.T) {
	response := get(&admission.Refusal{Reason: "backlog", RetryAfter: 1200 * time.Millisecond, Detail: `Too "many" <jobs>`}, "/", "X-Request-Id", "abc-1")
	assert.Equal(t, http.StatusTooManyRequests, response.Code)
	assert.Equal(t, http.Header{
		"Retry-After": {"2"}, "Retry-After-Ms": {"1200"}, "X-Request-Id": {"abc-1"},
		"Cache-Control": {"no-store"}, "Content-Type": {"application/problem+json"},
	}, response.Header())
	assert.JSONEq(t, `{"type": "about:blank", "title": "Too Many Requests", "status": 429, "detail": "Too \"many\" <jobs>",
		"reason": "backlog", "retryAfterMs": 1200, "requestId": "abc-1"}`, response.Body.String())
	assert.Equal(t, http.StatusServiceUnavailable, get(&admission.Refusal{Reason: admission.ReasonMemory}, "/").Code)
}

func TestRefuseFindsWrappedRefusalsOnly(t *testing.T) {
	response, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
	assert.False(t, admission.Refuse(response, request, nil))
	assert.False(t, admission.Refuse(response, request, context.Canceled))
	assert.True(t, admission.Refuse(response, request, fmt.Errorf("search: %w", &admission.Refusal{})))
	assert.Equal(t, http.StatusTooManyRequests, response.Code)
}

func TestOnlyAValidRequestIDIsKept(t *testing.T) {
	for id, kept := range map[string]bool{
		"0b1c6c8e-7a43-4b0a-9d0e-2f6f6a1c9d11": true, "Root=1-67891233-abcdef": true, strings.Repeat("a", 128): true,
		strings.Repeat("a", 129): false, "": false, "a b": false, `a","x":"`: false, "<b>": false, "a\r\nb": false, "é": false,
	} {
		response := get(&admission.Refusal{}, "/", "X-Request-Id", id)
		var body struct{ RequestID string }
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &body))
		assert.Equal(t, response.Header().Get("X-Request-Id"), body.RequestID)
		if kept {
			assert.Equal(t, id, body.RequestID)
		} else {
			assert.Regexp(t, "^[0-9a-f]{32}$", body.RequestID)
		}
	}
}

func TestWaitsFollowTheBacklogAndAreSpread(t *testing.T) {
	waits := func(perSecond float64) (ms []int) {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			handler := newLimiter(t, admission.Config{}).Middleware(workers(2, 50*time.Millisecond))
			offer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				handler.ServeHTTP(w, r)
				if wait, err := strconv.Atoi(w.Header().Get("Retry-After-Ms")); err == nil {
					assert.Equal(t, "level=1.00", w.Header().Get("Backpressure"))
					mu.Lock()
					defer mu.Unlock()
					ms = append(ms, wait)
				}
			}), 30*time.Second, &traffic{perSecond: perSecond})
		})
		slices.Sort(ms)
		return ms
	}
	mild, severe := waits(60), waits(200)
	assert.Greater(t, severe[len(severe)/2], 2*mild[len(mild)/2])
	assert.Greater(t, severe[len(severe)*9/10], 4*severe[len(severe)/10])
	assert.GreaterOrEqual(t, mild[0], 50)
	assert.LessOrEqual(t, severe[len(severe)-1], 30_000)
}

func TestCrossOriginCallersCanReadARefusal(t *testing.T) {
	limiter := newLimiter(t, admission.Config{})
	require.NoError(t, limiter.Close())
	policy := cors.New(cors.Options{ExposedHeaders: admission.ExposedHeaders()})
	send := func(handler http.Handler, method, path string) *http.Response {
		server := httptest.NewServer(handler)
		defer server.Close()
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, nil)
		require.NoError(t, err)
		request.Header.Set("Origin", "https://app.example")
		request.Header.Set("Access-Control-Request-Method", http.MethodGet)
		response, err := server.Client().Do(request)
		require.NoError(t, err)
		_, _ = io.Copy(io.Discard, response.Body)
		require.NoError(t, response.Body.Close())
		return response
	}
	outside := policy.Handler(limiter.Middleware(workers(1, 0)))
	refused := send(outside, http.MethodGet, "/")
	assert.Equal(t, http.StatusServiceUnavailable, refused.StatusCode)
	assert.Equal(t, "*", refused.Header.Get("Access-Control-Allow-Origin"))
	exposed := strings.Split(refused.Header.Get("Access-Control-Expose-Headers"), ", ")
	for _, name := range []string{"Retry-After", "Retry-After-Ms", "X-Request-Id", "Backpressure"} {
		assert.NotEmpty(t, refused.Header.Get(name))
		assert.Contains(t, exposed, name)
	}
	inside := limiter.Middleware(policy.Handler(workers(1, 0)))
	assert.Equal(t, http.StatusNoContent, send(outside, http.MethodOptions, "/").StatusCode, "a preflight that is answered outside is never shed")
	assert.Equal(t, http.StatusOK, send(inside, http.MethodGet, "/healthz").StatusCode, "nor a health check")
	assert.Equal(t, http.StatusServiceUnavailable, send(inside, http.MethodPost, "/healthz").StatusCode)
}

func TestBudgetField(t *testing.T) {
	for field, want := range map[string]int{
		"budget=0": 429, "priority=low, budget=0": 429, " Budget = 0.0 ": 429,
		"budget=800": 200, "budget=-5": 200, "budget=soon": 200, "budget=NaN": 200, "budget=1e400": 200, "budget": 200,
		"budget=99999999999999999999": 200, ",,=;": 200, `note="a\", budget=0"`: 200, `note="a,", budget=0`: 429, strings.Repeat(" ", 2000) + "budget=0": 200,
	} {
		handler := newLimiter(t, admission.Config{}).Middleware(workers(1, 0))
		assert.Equal(t, want, get(handler, "/", "Backpressure", field).Code, field)
	}
}

// e2e/frameworks has the same with the real clients.
func TestRPCsAreRefusedInTheirOwnProtocols(t *testing.T) {
	refusal := &admission.Refusal{Reason: admission.ReasonOverload, RetryAfter: 1500 * time.Millisecond, Detail: "100% voll, später"}
	const connectError = `{"code": "resource_exhausted", "message": "100% voll, später",
		"details": [{"type": "google.rpc.RetryInfo", "value": "CggIARCAyrXuAQ"}]}`
	for _, contentType := range []string{"application/grpc", "application/grpc+proto", "Application/gRPC-Web-Text"} {
		response := get(refusal, "/", "Content-Type", contentType)
		assert.Equal(t, http.StatusOK, response.Code)
		assert.Empty(t, response.Body.String())
		assert.Subset(t, response.Header(), http.Header{
			"Content-Type": {strings.ToLower(contentType)}, "Grpc-Status": {"8"}, "Grpc-Retry-Pushback-Ms": {"1500"},
			"Grpc-Message": {"100%25 voll%2C sp%C3%A4ter"},
		})
	}
	for _, response := range []*httptest.ResponseRecorder{get(refusal, "/", "Connect-Protocol-Version", "1"), get(refusal, "/?connect=v1")} {
		assert.Equal(t, http.StatusTooManyRequests, response.Code)
		assert.Equal(t, "application/json", response.Header().Get("Content-Type"))
		assert.JSONEq(t, connectError, response.Body.String())
	}
	stream := get(refusal, "/", "Content-Type", "application/connect+json").Body.Bytes()
	assert.Equal(t, []byte{2, 0, 0, 0, byte(len(stream) - 5)}, stream[:5])
	assert.JSONEq(t, `{"error": `+connectError+`}`, string(stream[5:]))
	assert.Equal(t, "14", get(&admission.Refusal{Reason: admission.ReasonShutdown}, "/", "Content-Type", "application/grpc").Header().Get("Grpc-Status"))
}
