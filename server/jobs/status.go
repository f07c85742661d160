package jobs

import (
	"context"
	"crypto/subtle"
	"encoding/json"
)

// State is where a job stands.
type State string

// The states. A job that waits for a retry is Queued.
const (
	Queued  State = "queued"
	Running State = "running"
	Done    State = "done"
	Dead    State = "dead"
)

// Status is the answer of a job's status URL.
type Status struct {
	State State `json:"state"`
	// Attempts counts those made so far, the running one included.
	Attempts int `json:"attempts"`
	// Result is what the handler of a Done job returned.
	Result json.RawMessage `json:"result,omitzero"`
	// Error is why the job is Dead, or why it waits for a retry.
	Error string `json:"error,omitzero"`
}

// Status returns where a job stands, or ErrNotFound.
func (q *Queue) Status(ctx context.Context, id string) (Status, error) {
	if !validID(id) {
		return Status{}, ErrNotFound
	}
	p, err := q.store.find(ctx, addressOf(id))
	if err != nil {
		return Status{}, err
	}
	if p != nil && subtle.ConstantTimeCompare([]byte(p.ID), []byte(id)) == 1 {
		return Status{State: p.State, Attempts: p.Attempts, Result: p.Result, Error: p.Error}, nil
	}
	// A dead letter outlives its key.
	letter, err := q.letter(ctx, id)
	if err != nil {
		return Status{}, err
	}
	return Status{State: Dead, Attempts: letter.attempts, Error: letter.failure}, nil
}
