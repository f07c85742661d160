package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flyball/flyball/server/admission"
)

// maxAccepting bounds the Enqueue calls at the broker at once. It is deep enough to keep a cluster's disks busy, and
// at the default MaxPayload it stays under the 64 MiB at which a broker drops a connection.
const maxAccepting = 96

const (
	maxIdempotencyKey = 255
	maxKey            = 1024

	// Retry-After of a full queue is the time to work off this share of it, within these limits.
	roomToWaitFor = 0.1
	minRetryAfter = time.Second
	maxRetryAfter = 30 * time.Second
)

// Submission is a job to accept.
type Submission struct {
	// Caller is who sends the job, such as the signed-in user. Two callers' idempotency keys never meet.
	Caller string
	// IdempotencyKey is the same on each repeat of one job. It is required, and at most 255 bytes.
	IdempotencyKey string
	// Key, if set, makes this job run after those accepted before it with the same Key. At most 1,024 bytes.
	Key string
	// Payload goes to the handler. A repeat must have the same bytes, and the same Key.
	Payload []byte
}

// Receipt says that a job is stored.
type Receipt struct {
	// ID cannot be guessed, and is all that Status asks for.
	ID string
	// Repeat is true if the job had been accepted before.
	Repeat bool
}

// Enqueue stores a job, unless the caller has sent it before. A full queue returns an *admission.Refusal, and bad
// input ErrKeyReused, ErrTooLarge or an *InputError: nothing is stored, and the key is not used up. After any other
// error the job may or may not be stored, and the same Submission should be sent again.
func (q *Queue) Enqueue(ctx context.Context, s Submission) (Receipt, error) {
	switch {
	case s.IdempotencyKey == "" || len(s.IdempotencyKey) > maxIdempotencyKey:
		return Receipt{}, &InputError{idempotencyHeader, fmt.Sprintf("must be 1 to %d bytes, got %d", maxIdempotencyKey, len(s.IdempotencyKey))}
	case len(s.Key) > maxKey:
		return Receipt{}, &InputError{"Key", fmt.Sprintf("must be at most %d bytes, got %d", maxKey, len(s.Key))}
	case int64(len(s.Payload)) > q.config.MaxPayload:
		return Receipt{}, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, len(s.Payload), q.config.MaxPayload)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*brokerTimeout)
	defer cancel()
	select {
	case q.accepting <- struct{}{}:
		defer func() { <-q.accepting }()
	case <-ctx.Done():
		return Receipt{}, ctx.Err()
	}

	e := &entry{id: newID(s.Caller, s.IdempotencyKey), key: s.Key, payload: s.Payload}
	first, err := q.accept(ctx, e)
	for try := 1; errors.Is(err, ErrInProgress) && try < conflictTries && sleep(ctx, time.Duration(try)*conflictPause); try++ {
		first, err = q.accept(ctx, e)
	}
	switch {
	case err != nil:
		if is[*admission.Refusal](err) {
			q.meter.refused.Add(1)
		}
		return Receipt{}, err
	case first == nil:
		q.meter.accept(len(e.payload))
		return Receipt{ID: e.id}, nil
	case first.Fingerprint != e.fingerprint():
		return Receipt{}, ErrKeyReused
	default:
		q.meter.repeated.Add(1)
		return Receipt{ID: first.ID, Repeat: true}, nil
	}
}

// accept stores e, or returns the job that was first at its address.
func (q *Queue) accept(ctx context.Context, e *entry) (first *progress, err error) {
	address := addressOf(e.id)
	if first, err = q.store.progressAt(ctx, address); first != nil || err != nil {
		return first, err
	}
	refusal := q.overBound()
	if refusal == nil {
		first, err = q.store.insert(ctx, e)
		switch {
		case errors.Is(err, errFull):
			refusal = q.backlogRefusal()
		case errors.Is(err, errConflict):
			refusal = ErrInProgress
		default:
			return first, err
		}
	}
	// A repeat gets its first answer however full the queue is.
	if first, err = q.store.find(ctx, address); first != nil || err != nil {
		return first, err
	}
	return nil, refusal
}

// overBound keeps the bounds that the broker cannot, by the latest measurement.
func (q *Queue) overBound() error {
	size := q.meter.size()
	limits := &q.store.waiting.stream.CachedInfo().Config
	switch c := &q.config; {
	case size.dead >= c.MaxDead || size.deadBytes >= c.MaxBytes:
		return refuse(maxRetryAfter, "Too many jobs have failed; new ones are refused until those are dealt with.")
	case size.keys+size.jobs >= c.MaxKeys:
		return refuse(maxRetryAfter, "The queue remembers as many idempotency keys as it may.")
	case c.MaxJobs != limits.MaxMsgs && size.jobs >= c.MaxJobs, c.MaxBytes != limits.MaxBytes && size.bytes >= c.MaxBytes:
		return q.backlogRefusal()
	}
	return nil
}

// backlogRefusal goes by completions alone: a full queue takes in just what it finishes, so it never has spare capacity.
func (q *Queue) backlogRefusal() error {
	wait := maxRetryAfter
	if rate := q.meter.outRate(); rate > 0 {
		seconds := min(roomToWaitFor*float64(q.meter.size().jobs)/rate, maxRetryAfter.Seconds())
		wait = max(time.Duration(seconds*float64(time.Second)), minRetryAfter)
	}
	return refuse(wait, "The queue is full; the job was not accepted.")
}

func refuse(wait time.Duration, detail string) error {
	return &admission.Refusal{Reason: ReasonBacklog, RetryAfter: admission.Spread(wait), Detail: detail}
}
