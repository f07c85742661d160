package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/flyball/flyball/server/admission"
	"github.com/flyball/flyball/server/metrics"
)

const (
	// mostHeaderBytes is above what Node, nginx and Tomcat take, so the service's own bound is met first.
	mostHeaderBytes = 64 << 10
	headerTimeout   = 10 * time.Second
	// idleTimeout outlasts load balancers' own, 10 minutes at most, or they would send on a connection as it closed.
	idleTimeout = 11 * time.Minute
	// mostStreams is for one HTTP/2 connection, which may carry all of a gRPC client's or a load balancer's calls.
	mostStreams = 10_000
	// Streams share their connection's buffer. With these, it takes 15 uploads that are held up to stall the others.
	streamBuffer, connectionBuffer = 256 << 10, 15 * 256 << 10
	// drainTime is under the 30 s that Kubernetes and ECS allow.
	drainTime = 25 * time.Second
)

// serve runs the proxy until ctx ends, and then drains it.
func serve(ctx context.Context, o options, logger *slog.Logger) error {
	if o.store != nil {
		defer o.store.Close()
	}
	limiter, err := admission.New(admissionConfig(o, logger))
	if err != nil {
		return err
	}
	failed := make(chan error, 2)
	listen := func(flag, addr string, handler http.Handler) (*http.Server, error) {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		server := newServer(handler, logger)
		server.Addr = listener.Addr().String()
		go func() { failed <- server.Serve(listener) }()
		return server, nil
	}

	details := []any{"upstream", o.upstream.String(), "observing", o.observe}
	if o.metricsAddr != "" {
		server, err := listen("--metrics-addr", o.metricsAddr, metricsHandler(limiter))
		if err != nil {
			return err
		}
		defer server.Close()
		details = append(details, "metrics", server.Addr)
	}
	server, err := listen("--addr", o.addr, newHandler(o, limiter, logger))
	if err != nil {
		return err
	}
	defer server.Close()
	logger.With("addr", server.Addr).Info("proxy: listening", details...)

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		drain(server, limiter, logger)
		return nil
	}
}

func newServer(handler http.Handler, logger *slog.Logger) *http.Server {
	server := &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    mostHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		Protocols:         new(http.Protocols),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: mostStreams, MaxReceiveBufferPerStream: streamBuffer, MaxReceiveBufferPerConnection: connectionBuffer,
		},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}

func metricsHandler(limiter *admission.Limiter) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.Limiter("proxy", limiter),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

// drain closes the listener first and the limiter last, so that requests which are queued are served, not refused.
// Only the limiter knows of WebSockets.
func drain(server *http.Server, limiter *admission.Limiter, logger *slog.Logger) {
	logger.Info("proxy: draining", "limit", drainTime)
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	if err := errors.Join(server.Shutdown(ctx), limiter.Shutdown(ctx)); err != nil {
		stats := limiter.Stats()
		logger.Warn("proxy: cutting off what is still open", "requests", stats.Admitted-stats.Completed)
	}
}
