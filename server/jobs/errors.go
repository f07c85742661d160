package jobs

import (
	"errors"

	"github.com/flyball/flyball/server/admission"
)

// ReasonBacklog is the reason of the *admission.Refusal that a full queue returns.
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

// InputError is input that can never be accepted. Over HTTP it is a 400.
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
// and several in a row pause the workers until the dependency is back. If a job goes on failing while others succeed,
// the mark is not believed, and the error counts as any other.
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
