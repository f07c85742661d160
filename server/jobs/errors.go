package jobs

import (
	"errors"

	"github.com/flyball/flyball/server/admission"
)

// ReasonBacklog is the reason of the *admission.Refusal that a full queue returns. Its RetryAfter is the time to
// finish a tenth of the queue, from 1 to 30 s, spread up to twice that.
const ReasonBacklog admission.Reason = "backlog"

var (
	// ErrKeyReused means that the caller's idempotency key belongs to a different job.
	ErrKeyReused = errors.New("jobs: the idempotency key belongs to a different job")
	// ErrInProgress means that another write with the same idempotency key is not stored yet. Try again.
	ErrInProgress = errors.New("jobs: a job with this idempotency key is still being stored")
	// ErrTooLarge means that the payload is over Config.MaxPayload.
	ErrTooLarge = errors.New("jobs: the payload is too large")
	// ErrNotFound means that there is no such job, or that its status has expired.
	ErrNotFound = errors.New("jobs: no such job")
)

// InputError is input that can never be accepted. Over HTTP it is a 400, whose "field" names the input.
type InputError struct {
	// Field names the input at fault.
	Field string
	// Problem completes a sentence that starts with Field, such as "must be from 1 to 365, got 0".
	Problem string
}

func (e *InputError) Error() string { return e.Field + " " + e.Problem }

// Permanent marks a handler's error as one that no retry can cure: the job becomes a dead letter at once.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// Unavailable marks a handler's error as the fault of a dependency and not of the job. It costs the job no attempt,
// and five in a row pause this process's workers, which no other error does. No attempt is spent in a pause. It ends
// when a job that is tried (see Config.Probe) ends in any other way.
//
// Once a job that started after this one's failure has succeeded, the mark is not believed: the error counts as any
// other, and the job can end as a dead letter. Until then it looks like an outage, and waits up to Config.MaxAge.
func Unavailable(err error) error {
	if err == nil {
		return nil
	}
	return unavailableError{err}
}

type (
	permanentError   struct{ error }
	unavailableError struct{ error }
)

func (e permanentError) Unwrap() error   { return e.error }
func (e unavailableError) Unwrap() error { return e.error }

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
