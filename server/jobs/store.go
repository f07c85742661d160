package jobs

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// store is a queue's streams. No write spans two of them, so a process may die between any two. What makes that safe:
//
//   - One write accepts a job: its entry in waiting is also the claim on its idempotency key.
//   - Progress is written before the entry is removed, so whoever reads waiting and then progress finds the job.
//   - Progress changes only by compare-and-swap, so of two workers only one finishes a job.
//   - A dead letter is written before the entry is removed, and removed after its redrive is stored.
//   - An entry that is left over is recognised by its progress, and whoever finds it does what remains.
//
// JetStream's dedupe window is not used, because it compares no payloads and holds no answer. Nor are its
// acknowledgements: after a delayed NAK a later job overtakes, and MaxAckPending 1 would stop every key. A key waits
// for a retry simply by its jobs staying in waiting, with the time in progress.
//
// The two writes of an attempt to progress set the rate of work, since a server syncs each write to a stream by itself.
// Its atomic batches are no help: each is staged in files of its own, which costs about as much as 15 writes.
type store struct {
	waiting  table // entries by address, in the order accepted
	progress table // progress by address
	dead     table // entries by ID
	leases   table // the roster
}

func (s *store) tables() []*table { return []*table{&s.waiting, &s.progress, &s.dead, &s.leases} }

func asEntry(msg *jetstream.RawStreamMsg, err error) (*entry, error) {
	if msg == nil || err != nil {
		return nil, err
	}
	e, err := decodeEntry(msg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", msg.Subject, err)
	}
	return e, nil
}

func (s *store) progressAt(ctx context.Context, address string) (*progress, error) {
	msg, err := s.progress.get(ctx, address)
	if msg == nil || err != nil {
		return nil, err
	}
	p := &progress{seq: msg.Sequence}
	if err := decodeJSON(msg, p); err != nil {
		return nil, fmt.Errorf("%s: %w", msg.Subject, err)
	}
	return p, nil
}

// find returns the progress of the job at address, made up for one that has yet to start, or nil.
func (s *store) find(ctx context.Context, address string) (*progress, error) {
	e, err := asEntry(s.waiting.get(ctx, address))
	if err != nil {
		return nil, err
	}
	p, err := s.progressAt(ctx, address)
	if err != nil {
		return nil, err
	}
	if e != nil && (p == nil || p.admits(e) && !p.describes(e)) {
		return unstarted(e), nil
	}
	return p, nil
}

func unstarted(e *entry) *progress {
	return &progress{ID: e.id, Fingerprint: e.fingerprint(), Round: e.round, State: Queued}
}

// insert stores e, or returns the progress of the job that has its address. It fails with errConflict while another
// entry is there. The address of a finished job is free in waiting, so the caller checks progress first.
func (s *store) insert(ctx context.Context, e *entry) (other *progress, err error) {
	seq, err := s.waiting.swap(ctx, addressOf(e.id), 0, e.encode())
	if err != nil {
		return nil, err
	}
	// A whole job may have run at this address since the caller looked.
	p, err := s.progressAt(ctx, addressOf(e.id))
	if err != nil || p == nil || p.admits(e) {
		return nil, err
	}
	_ = s.waiting.remove(ctx, seq) // Failing that, a worker drops it.
	return p, nil
}

// entryAt returns the waiting entry that the feed saw at seq, or nil if it has been removed.
func (s *store) entryAt(ctx context.Context, seq uint64) (*entry, error) {
	if e, err := asEntry(s.waiting.at(ctx, seq)); e != nil || err != nil {
		return e, err
	}
	// The feed may come from a replica that is ahead of the node that answers reads.
	state, err := s.waiting.state(ctx)
	if err != nil {
		return nil, err
	}
	if state.LastSeq < seq {
		return nil, errConflict
	}
	return asEntry(s.waiting.at(ctx, seq))
}

// advance replaces the progress at p.seq by p, or fails with errConflict. An answer that is lost is asked for again
// until ctx ends; the first try is made even if it has.
func (s *store) advance(ctx context.Context, p *progress) error {
	msg, err := encodeJSON(p)
	if err != nil {
		return err
	}
	unsure := false
	for try := context.WithoutCancel(ctx); ; try = ctx {
		seq, err := s.progress.swap(try, addressOf(p.ID), p.seq, msg)
		if unsure && errors.Is(err, errConflict) {
			var now *jetstream.RawStreamMsg
			switch now, err = s.progress.get(try, addressOf(p.ID)); {
			case err != nil:
			case now != nil && bytes.Equal(now.Data, msg.Data):
				seq = now.Sequence
			default:
				err = errConflict
			}
		}
		if err == nil {
			p.seq = seq
		}
		if err == nil || errors.Is(err, errConflict) || !sleep(ctx, retryPause) {
			return err
		}
		unsure = true
	}
}

// moveToDead makes a dead letter of a job whose progress says Dead.
func (s *store) moveToDead(ctx context.Context, e *entry, p *progress) error {
	letter := *e
	letter.attempts, letter.failure = p.Attempts, p.Error
	if _, err := s.dead.put(ctx, e.id, letter.encode()); err != nil {
		return err
	}
	return s.waiting.remove(ctx, e.seq)
}

// dropLetter removes the dead letter that e was redriven from.
func (s *store) dropLetter(ctx context.Context, e *entry) error {
	letter, err := asEntry(s.dead.get(ctx, e.id))
	if letter == nil || letter.round >= e.round {
		return err
	}
	return s.dead.remove(ctx, letter.seq)
}
