package jobs

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// brokerTimeout bounds one request to the broker. A write that times out may still be stored.
	brokerTimeout = 5 * time.Second
	// retryPause separates tries at a broker that did not answer.
	retryPause = 250 * time.Millisecond
	// On a cluster a write blocks its address a few milliseconds before it can be read. These wait for that.
	conflictTries = 8
	conflictPause = 10 * time.Millisecond
)

// errCodeStoreFailed is the broker's code for, among other things, a stream at its count or byte limit.
const errCodeStoreFailed jetstream.ErrorCode = 10077

var (
	errConflict = errors.New("another write came first")
	errFull     = errors.New("the stream is full")
)

// table is a stream that holds at most one message under each name. Unlike a key-value bucket it leaves no marker
// behind a removal, so its count and bytes are those of what it holds.
type table struct {
	js     jetstream.JetStream
	stream jetstream.Stream
	prefix string
	want   jetstream.StreamConfig // as this process's Config has it

	failed atomic.Pointer[time.Time] // when the last write failed, if it did
}

// get returns the message under name, or nil.
func (t *table) get(ctx context.Context, name string) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	return orNil(t.stream.GetLastMsgForSubject(ctx, t.prefix+name))
}

// at returns the message at seq, or nil.
func (t *table) at(ctx context.Context, seq uint64) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	return orNil(t.stream.GetMsg(ctx, seq))
}

// after returns the first message past seq, or nil.
func (t *table) after(ctx context.Context, seq uint64) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	return orNil(t.stream.GetMsg(ctx, seq+1, jetstream.WithGetMsgSubject(t.prefix+"*")))
}

func orNil(msg *jetstream.RawStreamMsg, err error) (*jetstream.RawStreamMsg, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

// swap stores msg if the message under name is the one at seq or, for 0, if there is none.
func (t *table) swap(ctx context.Context, name string, seq uint64, msg *nats.Msg) (uint64, error) {
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(seq, 10))
	return t.put(ctx, name, msg)
}

func (t *table) put(ctx context.Context, name string, msg *nats.Msg) (seq uint64, err error) {
	msg.Subject = t.prefix + name
	err = t.write(ctx, func(ctx context.Context) error {
		ack, err := t.js.PublishMsg(ctx, msg)
		if err == nil {
			seq = ack.Sequence
		}
		return classify(err)
	})
	return seq, err
}

// classify turns the refusals of a healthy broker into errConflict and errFull.
func classify(err error) error {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refusal.ErrorCode {
		case jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant:
			return errConflict
		case errCodeStoreFailed:
			if refusal.Description == "maximum messages exceeded" || refusal.Description == "maximum bytes exceeded" {
				return errFull
			}
		}
	}
	return err
}

// remove deletes the message at seq. One that is gone already is no error.
func (t *table) remove(ctx context.Context, seq uint64) error {
	return t.write(ctx, func(ctx context.Context) error {
		err := t.stream.DeleteMsg(ctx, seq)
		if errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
			if msg, getErr := t.at(ctx, seq); getErr == nil && msg == nil {
				return nil
			}
		}
		return err
	})
}

// removeBefore deletes every message before seq, with one synced write.
func (t *table) removeBefore(ctx context.Context, seq uint64) error {
	return t.write(ctx, func(ctx context.Context) error { return t.stream.Purge(ctx, jetstream.WithPurgeSequence(seq)) })
}

func (t *table) state(ctx context.Context) (jetstream.StreamState, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	info, err := t.stream.Info(ctx)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return info.State, nil
}
