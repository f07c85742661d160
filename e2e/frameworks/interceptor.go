package frameworks

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/flyball/flyball/server/admission"
)

// Admit returns options for grpc.NewServer that admit calls, with each method as a route. clientOf names a call's
// account, or returns "". Put your authentication's interceptors first, so that it can be trusted.
//
// A refused call was not started, so a client's retry policy may list RESOURCE_EXHAUSTED for any method whose handler
// does not return that code itself. The client then waits for as long as the pushback says.
func Admit(limiter *admission.Limiter, clientOf func(context.Context) string) []grpc.ServerOption {
	callerOf := func(ctx context.Context, method string) admission.Caller {
		if strings.HasPrefix(method, "/grpc.health.v1.Health/") {
			return admission.Caller{Priority: admission.Exempt}
		}
		return admission.Caller{Route: method, Client: clientOf(ctx)}
	}
	unary := func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		permit, err := limiter.AcquireFor(ctx, callerOf(ctx, info.FullMethod)) // The call's deadline is its budget.
		if err != nil {
			return nil, refusalStatus(ctx, err)
		}
		defer permit.Discard() // A quick failure must not pass for a quick server.
		reply, err := next(ctx, request)
		if err == nil {
			permit.Release()
		}
		return reply, err
	}
	stream := func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		ctx := stream.Context()
		permit, err := limiter.AcquireFor(ctx, callerOf(ctx, info.FullMethod))
		if err != nil {
			return refusalStatus(ctx, err)
		}
		permit.Discard() // A stream spends its quota, but holds no slot: its length is not latency.
		return next(server, stream)
	}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(unary), grpc.ChainStreamInterceptor(stream)}
}

func refusalStatus(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*admission.Refusal](err)
	if !ok {
		return status.FromContextError(err).Err()
	}
	waitMs := strconv.FormatInt(refusal.RetryAfter.Milliseconds()+1, 10)
	_ = grpc.SetTrailer(ctx, metadata.Pairs("grpc-retry-pushback-ms", waitMs)) // It fails only if the caller has gone.
	if refusal.Reason == admission.ReasonShutdown || refusal.Reason == admission.ReasonMemory {
		return status.Error(codes.Unavailable, refusal.Error())
	}
	return status.Error(codes.ResourceExhausted, refusal.Error())
}
