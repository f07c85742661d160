package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

// A result and an error are kept for as long as the idempotency key, so they are small.
const (
	maxResult    = 64 << 10
	maxErrorText = 1 << 10
)

// attempt moves one job a step on from whatever state it is found in.
type attempt struct {
	*worker
	entry    *entry
	progress *progress
	history  *history
	answered bool // the breaker has the handler's answer
}

// run reports whether the job at seq is finished, and if not, how long until it is due.
func (a *attempt) run(ctx context.Context, seq uint64) (finished bool, delay time.Duration, err error) {
	if a.entry, err = a.store.entryAt(ctx, seq); a.entry == nil {
		return true, 0, err
	}
	// Most jobs have no progress yet. If this one has, the first write fails, so reading it can wait until then.
	if !a.history.seen && a.entry.round == 0 {
		a.history.seen = true
		if finished, delay, err = a.step(ctx, nil); !errors.Is(err, errConflict) {
			return finished, delay, err
		}
	}
	found, err := a.store.progressAt(ctx, addressOf(a.entry.id))
	if err != nil {
		return false, 0, err
	}
	return a.step(ctx, found)
}

// step goes on from the progress found at the job's address, if any. Its results are run's.
func (a *attempt) step(ctx context.Context, found *progress) (finished bool, delay time.Duration, err error) {
	e := a.entry
	// If the lease still holds here, anything that a successor writes will make our own writes fail.
	if !a.leased(ctx) {
		return false, 0, errLeaseLost
	}
	switch {
	case found == nil:
		a.progress = unstarted(e)
	case found.describes(e):
		a.progress = found
	case found.admits(e):
		a.progress = unstarted(e)
		a.progress.seq = found.seq
	default: // a repeat
		return true, 0, a.store.waiting.remove(ctx, e.seq)
	}
	if e.round > 0 {
		if err := a.store.dropLetter(ctx, e); err != nil {
			return false, 0, err
		}
	}

	p := a.progress
	p.Worker = a.id
	expiry := e.stored.Add(a.config.MaxAge)
	switch now := time.Now(); {
	case p.State == Done || p.State == Dead:
	case !now.Before(expiry):
		err = a.markDead(ctx, strings.TrimSuffix(fmt.Sprintf("expired after %v: %s", a.config.MaxAge, p.Error), ": "))
	case p.State == Running && p.Attempts >= a.config.MaxAttempts:
		err = a.markDead(ctx, "its last attempt ended with the process that ran it, and may have taken effect")
	case p.State == Running && p.Attempts > 1:
		// Backing off parts a job that kills its process from those that only happened to run beside it.
		p.State, p.RetryAt, p.Error = Queued, now.Add(backoff(a.config.Backoff, p.Attempts)), "the process that ran it ended"
		err = a.store.advance(ctx, p)
	case a.history.delayed || !now.Before(p.RetryAt):
		err = a.try(ctx)
	}
	if err != nil {
		return false, 0, err
	}
	switch p.State {
	case Done:
		a.sweeper.add(e)
		return true, 0, nil
	case Dead:
		return true, 0, a.store.moveToDead(context.WithoutCancel(ctx), e, p)
	default:
		// RetryAt is by a wall clock, which may be another machine's or may step. So it sets one wait, within the backoff.
		a.history.delayed = true
		return false, min(time.Until(p.RetryAt), longestBackoff(a.config.Backoff, p.Attempts), time.Until(expiry)), nil
	}
}

// leased asks the clock as well as ctx, whose timer may not have fired yet in a process that was suspended.
func (a *attempt) leased(ctx context.Context) bool { return !a.scheduler.expire() && ctx.Err() == nil }

// try runs the handler. The attempt is stored first, so that a job that kills its process runs out of attempts too.
func (a *attempt) try(ctx context.Context) error {
	p := a.progress
	p.State, p.RetryAt, p.Error = Running, time.Time{}, ""
	p.Attempts++
	if err := a.store.advance(ctx, p); err != nil {
		return err
	}

	var result any
	began, err := time.Now(), errLeaseLost
	if a.leased(ctx) {
		result, err = a.call(ctx)
	}
	p.State = Queued
	a.answered = err == nil || ctx.Err() == nil && !errors.Is(err, errLeaseLost)
	outage := a.answered && a.breaker.record(a.history, began, err)
	switch {
	case err == nil:
		p.State = Done
		p.Result, p.Error = encodeResult(result)
	case !a.answered:
		p.Attempts--
	case outage:
		p.Attempts--
		p.RetryAt, p.Error = time.Now().Add(backoff(a.config.Backoff, 1)), errorText(err.Error())
	case is[permanentError](err) || p.Attempts >= a.config.MaxAttempts:
		return a.markDead(ctx, err.Error())
	default:
		a.meter.retries.Add(1)
		p.RetryAt, p.Error = time.Now().Add(backoff(a.config.Backoff, p.Attempts)), errorText(err.Error())
	}
	if err = a.store.advance(ctx, p); err == nil && p.State == Done {
		a.meter.done.Add(1)
	}
	return err
}

func (a *attempt) call(ctx context.Context) (result any, err error) {
	ctx, cancel := context.WithTimeout(ctx, a.config.Timeout)
	defer cancel()
	e := a.entry
	a.meter.start(time.Now(), time.Since(e.stored))
	a.meter.inFlight.Add(1)
	defer func() {
		a.meter.inFlight.Add(-1)
		if cause := recover(); cause != nil {
			a.config.Logger.Error("jobs: the handler panicked", "key", e.key, "panic", cause, "stack", string(debug.Stack()))
			err = errors.New("the handler panicked")
		}
	}()
	// The handler gets a copy, because the payload may yet become a dead letter.
	return a.handler(ctx, Job{
		ID: e.id, Key: e.key, Payload: slices.Clone(e.payload), Sequence: e.seq, Attempt: a.progress.Attempts, Accepted: e.stored,
	})
}

func (a *attempt) markDead(ctx context.Context, why string) error {
	p := a.progress
	p.State, p.RetryAt, p.Error = Dead, time.Time{}, errorText(why)
	if err := a.store.advance(ctx, p); err != nil {
		return err
	}
	a.meter.deadLettered.Add(1)
	a.deadWarnings.Do(func() {
		a.config.Logger.Error("jobs: a job is now a dead letter", "key", a.entry.key, "error", p.Error, "total", a.meter.deadLettered.Load())
	})
	return nil
}

// encodeResult never fails the job, which has taken effect. It says instead why there is no result.
func encodeResult(result any) (encoded json.RawMessage, problem string) {
	if result == nil {
		return nil, ""
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return nil, errorText("the result was not kept: " + err.Error())
	}
	if len(encoded) > maxResult {
		return nil, fmt.Sprintf("the result was not kept: it is %d bytes, and the limit is %d", len(encoded), maxResult)
	}
	return encoded, ""
}

func errorText(s string) string { return strings.ToValidUTF8(s[:min(len(s), maxErrorText)], "") }
