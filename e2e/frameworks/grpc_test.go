package frameworks_test

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/flyball/flyball/e2e/frameworks"
	"github.com/flyball/flyball/e2e/internal/fleet"
	"github.com/flyball/flyball/server/admission"
)

// shop's UnaryCall finishes 80 calls a second, its EmptyCall any number, and its stream echoes.
type shop struct {
	pb.UnimplementedTestServiceServer
	pool chan struct{}
}

func (s shop) UnaryCall(context.Context, *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	s.pool <- struct{}{}
	defer func() { <-s.pool }()
	time.Sleep(50 * time.Millisecond)
	return &pb.SimpleResponse{}, nil
}

func (shop) EmptyCall(context.Context, *pb.Empty) (*pb.Empty, error) { return &pb.Empty{}, nil }

func (shop) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	for {
		request, err := stream.Recv()
		if err != nil || stream.Send(&pb.StreamingOutputCallResponse{Payload: request.GetPayload()}) != nil {
			return status.Error(codes.Aborted, "the end")
		}
	}
}

func serveShop(t *testing.T, listener net.Listener, options ...grpc.ServerOption) {
	server := grpc.NewServer(options...)
	pb.RegisterTestServiceServer(server, shop{pool: make(chan struct{}, 4)})
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.GracefulStop)
}

func dial(t *testing.T, addr string, options ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient("passthrough:///"+addr, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// intercepted runs the shop behind the recipe, in memory.
func intercepted(t *testing.T, quota admission.Quota, options ...grpc.DialOption) (*admission.Limiter, *grpc.ClientConn) {
	limiter, err := admission.New(admission.Config{Quota: quota, CPU: func() time.Duration { return 0 }, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	listener := bufconn.Listen(1 << 20)
	serveShop(t, listener, frameworks.Admit(limiter, func(ctx context.Context) string {
		return strings.Join(metadata.ValueFromIncomingContext(ctx, "account"), "")
	})...)
	return limiter, dial(t, "shop", append(options, grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return listener.Dial() }))...)
}

func echo(t *testing.T, client pb.TestServiceClient) (pb.TestService_FullDuplexCallClient, error) {
	stream, err := client.FullDuplexCall(t.Context())
	require.NoError(t, err)
	_ = stream.Send(&pb.StreamingOutputCallRequest{}) // Recv has the error.
	_, err = stream.Recv()
	return stream, err
}

func TestTheInterceptorShedsOnlyTheOverloadedMethod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := intercepted(t, admission.Quota{})
		client := pb.NewTestServiceClient(conn)
		var served atomic.Int64
		var calls sync.WaitGroup
		for range 240 * 20 {
			time.Sleep(time.Second / 240)
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if _, err := client.UnaryCall(ctx, &pb.SimpleRequest{}); err == nil {
					served.Add(1)
				}
				_, err := client.EmptyCall(t.Context(), &pb.Empty{})
				assert.NoError(t, err)
			})
		}
		calls.Wait()
		assert.Greater(t, served.Load(), int64(0.9*80*20))
	})
}

func TestTheInterceptorKeepsQuotasAndSparesStreamsAndHealthChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, conn := intercepted(t, admission.Quota{Limit: 1, Window: time.Hour})
		client := pb.NewTestServiceClient(conn)
		_, err := echo(t, client)
		require.NoError(t, err)
		assert.Zero(t, limiter.Stats().InFlight)
		_, err = echo(t, client)
		assert.Equal(t, codes.ResourceExhausted, status.Code(err))
		_, err = client.EmptyCall(metadata.AppendToOutgoingContext(t.Context(), "account", "ann"), &pb.Empty{})
		require.NoError(t, err)

		require.NoError(t, limiter.Close())
		_, err = client.EmptyCall(metadata.AppendToOutgoingContext(t.Context(), "account", "bob"), &pb.Empty{})
		assert.Equal(t, codes.Unavailable, status.Code(err))
		_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		assert.NoError(t, err)
	})
}

func TestTheInterceptorsPushbackIsObeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := intercepted(t, admission.Quota{Limit: 1, Window: time.Minute}, retryOnce)
		for range 2 {
			_, err := pb.NewTestServiceClient(conn).EmptyCall(t.Context(), &pb.Empty{})
			require.NoError(t, err)
		}
	})
}

func TestGRPCPassesThroughTheProxy(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	serveShop(t, listener)
	proxy, err := fleet.Proxy(t.Context(), listener.Addr().String(), "--quota", "53/day")
	require.NoError(t, err)
	defer proxy.Kill()
	client := pb.NewTestServiceClient(dial(t, strings.TrimPrefix(proxy.URL, "http://")))

	_, err = client.UnaryCall(t.Context(), &pb.SimpleRequest{Payload: &pb.Payload{Body: make([]byte, 3<<20)}})
	require.NoError(t, err)
	for range 50 { // An error with no message is only a header, which a flush would split from its end.
		_, err = client.CacheableUnaryCall(t.Context(), &pb.SimpleRequest{})
		require.Equal(t, codes.Unimplemented, status.Code(err))
	}
	stream, err := echo(t, client)
	require.NoError(t, err)
	require.NoError(t, stream.CloseSend())
	_, err = stream.Recv()
	assert.Equal(t, "the end", status.Convert(err).Message())

	for _, want := range []codes.Code{codes.OK, codes.ResourceExhausted} {
		_, err = client.EmptyCall(t.Context(), &pb.Empty{})
		assert.Equal(t, want, status.Code(err))
	}
}
