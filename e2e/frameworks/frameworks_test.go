package frameworks_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/flyball/flyball/server/admission"
)

const window = 400 * time.Millisecond

// serve allows one request in each window, over HTTP/1.1 and HTTP/2 without TLS.
func serve(t *testing.T, window time.Duration, handler http.Handler) *httptest.Server {
	t.Helper()
	limiter, err := admission.New(admission.Config{Quota: admission.Quota{Limit: 1, Window: window}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(limiter.Middleware(handler))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func TestGinStreams(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	router, left := gin.New(), make(chan bool)
	router.GET("/", func(c *gin.Context) {
		left <- c.Stream(func(io.Writer) bool {
			c.SSEvent("tick", "tock")
			time.Sleep(time.Millisecond)
			return true
		})
	})
	response, err := http.Get(serve(t, window, router).URL)
	require.NoError(t, err)
	first, err := io.ReadAll(io.LimitReader(response.Body, 10))
	require.NoError(t, err)
	assert.Equal(t, "event:tick", string(first))
	require.NoError(t, response.Body.Close())
	assert.True(t, <-left)
}

func healthClient(t *testing.T, window time.Duration, options ...grpc.DialOption) func() error {
	t.Helper()
	service := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(service, health.NewServer())
	conn := dial(t, serve(t, window, service).Listener.Addr().String(), options...)
	return func() error {
		_, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		return err
	}
}

func TestGRPCIsToldThatResourcesAreExhausted(t *testing.T) {
	check := healthClient(t, time.Hour)
	require.NoError(t, check())
	refusal := status.Convert(check())
	assert.Equal(t, codes.ResourceExhausted, refusal.Code())
	assert.Equal(t, "This client has used its quota.", refusal.Message())
}

var retryOnce = grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 2,
	"initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1, "retryableStatusCodes": ["RESOURCE_EXHAUSTED"]}}]}`)

func TestGRPCRetriesAfterThePushback(t *testing.T) {
	check := healthClient(t, window, retryOnce)
	require.NoError(t, check())
	require.NoError(t, check(), "its own backoff would be far too short")
}

func TestConnectIsToldTheSameInEachProtocol(t *testing.T) {
	type empty = emptypb.Empty
	server := serve(t, time.Hour, connect.NewUnaryHandler("/a.v1.B/C", func(context.Context, *connect.Request[empty]) (*connect.Response[empty], error) {
		return connect.NewResponse(&empty{}), nil
	}))
	client := func(options ...connect.ClientOption) *connect.Client[empty, empty] {
		return connect.NewClient[empty, empty](server.Client(), server.URL+"/a.v1.B/C", options...)
	}
	unary := func(options ...connect.ClientOption) error {
		_, err := client(options...).CallUnary(t.Context(), connect.NewRequest(&empty{}))
		return err
	}
	require.NoError(t, unary())
	stream, err := client().CallServerStream(t.Context(), connect.NewRequest(&empty{}))
	require.NoError(t, err)
	defer stream.Close()
	require.False(t, stream.Receive())

	for name, err := range map[string]error{
		"unary": unary(), "stream": stream.Err(), "JSON": unary(connect.WithProtoJSON()),
		"GET": unary(connect.WithHTTPGet(), connect.WithIdempotency(connect.IdempotencyNoSideEffects)),
	} {
		refusal, ok := errors.AsType[*connect.Error](err)
		require.True(t, ok, name)
		assert.Equal(t, connect.CodeResourceExhausted, refusal.Code(), name)
		require.Len(t, refusal.Details(), 1, name)
		detail, err := refusal.Details()[0].Value()
		require.NoError(t, err, name)
		assert.InEpsilon(t, time.Hour, detail.(*errdetails.RetryInfo).GetRetryDelay().AsDuration(), 0.11, name)
	}
	for _, protocol := range []connect.ClientOption{connect.WithGRPC(), connect.WithGRPCWeb()} {
		assert.Equal(t, connect.CodeResourceExhausted, connect.CodeOf(unary(protocol)))
	}
}
