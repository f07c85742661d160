package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	metadataFormat = "flyball.format"
	// openTimeout covers a cluster's first election several times over.
	openTimeout = time.Minute
	// retryPause separates tries at a broker that did not answer.
	retryPause = 250 * time.Millisecond
	// errCodeNoPeers is what a cluster answers while too few of its nodes have joined.
	errCodeNoPeers jetstream.ErrorCode = 10005
)

func openStore(ctx context.Context, conn *nats.Conn, config Config) (*store, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	leases := jetstream.StreamConfig{MaxMsgsPerSubject: 1}
	if conn.Opts.InProcessServer != nil && conn.ConnectedClusterName() == "" {
		// This broker dies with its workers, so a restart need not wait for their leases to run out.
		leases.Storage = jetstream.MemoryStorage
	}
	s := &store{}
	for _, part := range []struct {
		table  *table
		name   string
		config jetstream.StreamConfig
	}{
		// No MaxAge here or on the dead letters: the broker would delete jobs without a trace.
		{&s.waiting, "waiting", jetstream.StreamConfig{MaxMsgs: config.MaxJobs, MaxBytes: config.MaxBytes, Discard: jetstream.DiscardNew}},
		// No count limit on these two: a finished job must always find room. Enqueue keeps their bounds.
		{&s.progress, "progress", jetstream.StreamConfig{MaxMsgsPerSubject: 1, MaxAge: config.KeyTTL}},
		{&s.dead, "dead", jetstream.StreamConfig{MaxMsgsPerSubject: 1}},
		{&s.leases, "leases", leases},
	} {
		prefix := "flyball." + config.Name + "." + part.name + "."
		part.config.Name = "flyball_" + config.Name + "_" + part.name
		part.config.Subjects = []string{prefix + "*"}
		part.config.Replicas = config.Replicas
		part.config.Metadata = map[string]string{metadataFormat: formatVersion}
		stream, err := ensureStream(ctx, js, part.config)
		for err != nil && transient(err) && sleep(ctx, retryPause) {
			stream, err = ensureStream(ctx, js, part.config)
		}
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", part.config.Name, err)
		}
		*part.table = table{js: js, stream: stream, prefix: prefix}
	}
	return s, nil
}

// ensureStream creates a stream, or changes what want decides about it and leaves the rest to its operator.
func ensureStream(ctx context.Context, js jetstream.JetStream, want jetstream.StreamConfig) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	stream, err := js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if want.Replicas == 0 && js.Conn().ConnectedClusterName() != "" {
			want.Replicas = 3
		}
		// A direct read is quicker, but any replica may answer it, and one may lag.
		want.AllowDirect = want.Replicas <= 1
		return js.CreateStream(ctx, want)
	}
	if err != nil {
		return nil, err
	}
	have := stream.CachedInfo().Config
	if err := checkFormat(have.Metadata[metadataFormat]); err != nil {
		return nil, err
	}
	next := have
	next.Replicas = cmp.Or(want.Replicas, have.Replicas)
	next.AllowDirect = next.Replicas <= 1
	next.MaxAge = want.MaxAge
	if next.MaxAge > 0 {
		next.Duplicates = min(next.Duplicates, next.MaxAge)
	}
	// Limits only rise, because the broker meets a lowered one by evicting. Enqueue keeps a lower bound by itself.
	if have.MaxMsgs > 0 {
		next.MaxMsgs = max(want.MaxMsgs, have.MaxMsgs)
	}
	if have.MaxBytes > 0 {
		next.MaxBytes = max(want.MaxBytes, have.MaxBytes)
	}
	if next.Replicas == have.Replicas && next.AllowDirect == have.AllowDirect && next.MaxAge == have.MaxAge &&
		next.MaxMsgs == have.MaxMsgs && next.MaxBytes == have.MaxBytes {
		return stream, nil
	}
	return js.UpdateStream(ctx, next)
}

// transient tells a broker that is starting, or a race with another process, from a refusal that will stand.
func transient(err error) bool {
	if errors.Is(err, errFormat) || errors.Is(err, nats.ErrConnectionClosed) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return false
	}
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return !ok || refusal.Code == http.StatusServiceUnavailable ||
		refusal.ErrorCode == errCodeNoPeers || refusal.ErrorCode == jetstream.JSErrCodeStreamNameInUse
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}
