package jobs

import (
	"context"
	"errors"
	"iter"
	"time"
)

// DeadLetter is a job that failed for good or expired. It is kept until it is redriven or discarded.
type DeadLetter struct {
	ID       string
	Key      string
	Payload  []byte
	Attempts int
	Error    string
	Died     time.Time
}

// DeadLetters lists the dead letters that there are when it starts, oldest first, reading one at a time. An error ends
// the list. The loop may redrive or discard as it goes.
func (q *Queue) DeadLetters(ctx context.Context) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		state, err := q.store.dead.state(ctx)
		for seq := uint64(0); err == nil; {
			var e *entry
			if e, err = asEntry(q.store.dead.after(ctx, seq)); err != nil {
				break
			}
			if e == nil || e.seq > state.LastSeq || !yield(DeadLetter{e.id, e.key, e.payload, e.attempts, e.failure, e.stored}, nil) {
				return
			}
			seq = e.seq
		}
		yield(DeadLetter{}, err)
	}
}

// Redrive queues a dead letter again, with the same ID and fresh attempts. It goes behind the jobs that wait now, so it
// runs out of order: later jobs with its key have not waited for it.
//
// The error is ErrNotFound if there is no such letter, an *admission.Refusal if the queue is full, and ErrKeyReused if
// its idempotency key has expired and gone to another job. After any error but the first, the job is not lost.
func (q *Queue) Redrive(ctx context.Context, id string) error {
	letter, err := q.letter(ctx, id)
	if err != nil {
		return err
	}
	p, err := q.store.progressAt(ctx, addressOf(id))
	if err != nil {
		return err
	}
	if p == nil || p.ID == id && p.State == Dead {
		e := &entry{id: id, key: letter.key, payload: letter.payload, round: letter.round + 1}
		if p != nil {
			e.round = p.Round + 1
		}
		if p, err = q.requeue(ctx, e); err != nil {
			return err
		}
	}
	if p != nil && p.ID != id {
		return ErrKeyReused
	}
	return q.store.dead.remove(ctx, letter.seq)
}

// requeue is insert for a redrive, whose address may still hold the round that died, or hold this one already.
func (q *Queue) requeue(ctx context.Context, e *entry) (other *progress, err error) {
	for range conflictTries {
		other, err = q.store.insert(ctx, e)
		if errors.Is(err, errFull) {
			return nil, q.backlogRefusal()
		}
		if !errors.Is(err, errConflict) {
			return other, err
		}
		switch held, err := asEntry(q.store.waiting.get(ctx, addressOf(e.id))); {
		case err != nil:
			return nil, err
		case held == nil:
			sleep(ctx, conflictPause)
		case held.id != e.id:
			return unstarted(held), nil
		case held.round >= e.round:
			return nil, nil
		default:
			if err := q.store.waiting.remove(ctx, held.seq); err != nil {
				return nil, err
			}
		}
	}
	return nil, ErrInProgress
}

// Discard deletes a dead letter, or returns ErrNotFound. Its status stays Dead for as long as its key lasts.
func (q *Queue) Discard(ctx context.Context, id string) error {
	letter, err := q.letter(ctx, id)
	if err != nil {
		return err
	}
	return q.store.dead.remove(ctx, letter.seq)
}

func (q *Queue) letter(ctx context.Context, id string) (*entry, error) {
	if !validID(id) {
		return nil, ErrNotFound
	}
	letter, err := asEntry(q.store.dead.get(ctx, id))
	if letter == nil && err == nil {
		return nil, ErrNotFound
	}
	return letter, err
}
