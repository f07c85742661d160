package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	metadataFormat = "flyball.format"
	// openTimeout covers a cluster's first election several times over.
	openTimeout = time.Minute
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
		table *table
		name  string
		want  jetstream.StreamConfig
	}{
		// No MaxAge here or on the dead letters: the broker would delete jobs without a trace.
		{&s.waiting, "waiting", jetstream.StreamConfig{MaxMsgs: config.MaxJobs, MaxBytes: config.MaxBytes, Discard: jetstream.DiscardNew}},
		// No count limit on these two: a finished job must always find room. Enqueue keeps their bounds.
		{&s.progress, "progress", jetstream.StreamConfig{MaxMsgsPerSubject: 1, MaxAge: config.KeyTTL}},
		{&s.dead, "dead", jetstream.StreamConfig{MaxMsgsPerSubject: 1}},
		{&s.leases, "leases", leases},
	} {
		t := part.table
		t.js, t.prefix, t.want = js, "flyball."+config.Name+"."+part.name+".", part.want
		t.want.Name = "flyball_" + config.Name + "_" + part.name
		t.want.Subjects = []string{t.prefix + "*"}
		t.want.Replicas = config.Replicas
		t.want.Metadata = map[string]string{metadataFormat: formatVersion}
		err := t.open(ctx)
		for err != nil && transient(err) && sleep(ctx, retryPause) {
			err = t.open(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", t.want.Name, err)
		}
	}
	return s, nil
}

func (t *table) open(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	if t.stream, err = t.js.Stream(ctx, t.want.Name); errors.Is(err, jetstream.ErrStreamNotFound) {
		t.stream, err = t.create(ctx)
	}
	if err == nil {
		_, err = t.adjust(ctx, raiseAll)
	}
	return err
}

func (t *table) create(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	config := t.want
	if config.Replicas == 0 && t.js.Conn().ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	return t.js.CreateStream(ctx, withSafeReads(config))
}

// adjust brings the stream's settings to what change makes of them, and returns its state. It also refreshes the
// client's copy of the settings, by which it chooses how to read.
func (t *table) adjust(ctx context.Context, change func(have, want jetstream.StreamConfig) jetstream.StreamConfig) (jetstream.StreamState, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	info, err := t.stream.Info(ctx)
	if err == nil {
		err = checkFormat(info.Config.Metadata[metadataFormat])
	}
	if err != nil {
		return jetstream.StreamState{}, err
	}
	next := withSafeReads(change(info.Config, t.want))
	if reflect.DeepEqual(next, info.Config) {
		return info.State, nil
	}
	if _, err := t.js.UpdateStream(ctx, next); err != nil {
		return jetstream.StreamState{}, err
	}
	return t.state(ctx)
}

// raiseAll raises Replicas too. That is not kept up later, since an operator who has lost nodes may need fewer.
func raiseAll(have, want jetstream.StreamConfig) jetstream.StreamConfig {
	have.Replicas = max(have.Replicas, want.Replicas)
	return raiseLimits(have, want)
}

// raiseLimits never lowers a setting, because the broker would delete what no longer fits, for every process. Enqueue keeps
// a lower bound by itself. What a Config does not decide is left to the stream's operator.
func raiseLimits(have, want jetstream.StreamConfig) jetstream.StreamConfig {
	have.MaxAge = higherLimit(have.MaxAge, want.MaxAge)
	have.MaxMsgs = higherLimit(have.MaxMsgs, want.MaxMsgs)
	have.MaxBytes = higherLimit(have.MaxBytes, want.MaxBytes)
	return have
}

// higherLimit is the higher of two limits, where zero or less is no limit.
func higherLimit[T ~int64](have, want T) T {
	if have <= 0 || 0 < want && want < have {
		return have
	}
	return want
}

// shrink is for Queue.Shrink.
func shrink(have, want jetstream.StreamConfig) jetstream.StreamConfig {
	have.Replicas, have.MaxAge = cmp.Or(want.Replicas, have.Replicas), want.MaxAge
	if have.MaxAge > 0 {
		have.Duplicates = min(have.Duplicates, have.MaxAge)
	}
	return have
}

// withSafeReads allows direct reads, which are quicker, only where no replica that lags can answer them.
func withSafeReads(config jetstream.StreamConfig) jetstream.StreamConfig {
	config.AllowDirect = config.Replicas <= 1
	return config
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
