//go:build wasip1

package main

import (
	"runtime"
	"unsafe"

	"github.com/flyball/flyball/wasm/governor"
	"github.com/flyball/flyball/wasm/internal/ascii"
)

var (
	// version is set by the build, which gives the shim the same string.
	version string

	g      *governor.Governor
	action governor.Action
	input  [governor.MaxTextBytes]byte
	output []byte
	events uint32
)

func main() {}

// text views the input in place. The governor copies what it keeps.
func text(length int32) string { return unsafe.String(&input[0], length) }

// request reads the method, URL, latest key, serial key, variant, credential, range, group and scope, one to a line.
func request(lines string) (r governor.Request) {
	r.Scope = lines
	for _, field := range [...]*string{&r.Method, &r.URL, &r.Latest, &r.Serial, &r.Variant, &r.Credential, &r.Range, &r.Group} {
		*field, r.Scope, _ = ascii.Cut(r.Scope, '\n')
	}
	return r
}

func outcome(status int32, facts uint32, fields string, clockMs, ageMs float64) governor.Outcome {
	return governor.Outcome{Status: int(status), Facts: governor.Facts(facts), Fields: fields, ClockMs: clockMs, AgeMs: ageMs}
}

//go:wasmexport input
func inputAddress() unsafe.Pointer { return unsafe.Pointer(&input[0]) }

// outputAddress is where the bytes are whose length version, scopes, limits or message last returned.
//
//go:wasmexport output
func outputAddress() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(output)) }

//go:wasmexport version
func writeVersion() int32 {
	output = append(output[:0], version...)
	return int32(len(output))
}

//go:wasmexport configure
func configure(concurrency, maxQueue, rateLimit int32, rateIntervalMs float64, tab, seed uint32, remember bool) {
	g = governor.New(governor.Config{
		Concurrency: int(concurrency), MaxQueue: int(maxQueue), RateLimit: int(rateLimit), RateIntervalMs: rateIntervalMs,
		Tab: tab, Seed: uint64(seed), Remember: remember,
	})
}

//go:wasmexport submit
func submit(now float64, id, flags uint32, priority, length, retries int32,
	debounceMs, maxWaitMs, timeoutMs, attemptTimeoutMs, baseDelayMs, patienceMs, ageMs, attemptAgeMs, cost float64,
) {
	var r governor.Request
	if length > 0 {
		r = request(text(length))
	}
	r.ID, r.Flags, r.Priority, r.Retries = governor.ID(id), governor.Flags(flags), governor.Priority(priority), int(retries)
	r.DebounceMs, r.MaxWaitMs, r.TimeoutMs, r.AttemptTimeoutMs = debounceMs, maxWaitMs, timeoutMs, attemptTimeoutMs
	r.BaseDelayMs, r.PatienceMs, r.AgeMs, r.AttemptAgeMs, r.Cost = baseDelayMs, patienceMs, ageMs, attemptAgeMs, cost
	g.Advance(now)
	g.Submit(&r)
	collect()
}

// collect gives the collector's worker a turn now and then. A reactor has no idle time in which it could run, so a
// cycle would stay open, and every pointer write would go through its barrier.
func collect() {
	if events++; events%64 == 0 {
		runtime.Gosched()
	}
}

// finish reads the response's fields from the input.
//
//go:wasmexport finish
func finish(now float64, id uint32, status int32, facts uint32, length int32, clockMs, ageMs float64) {
	g.Advance(now)
	o := outcome(status, facts, text(length), clockMs, ageMs)
	g.Finish(governor.ID(id), &o)
}

// overhear reads the response's fields, a NUL, and the request's text.
//
//go:wasmexport overhear
func overhear(now, attemptAgeMs float64, flags uint32, status int32, facts uint32, length int32, clockMs, ageMs float64) {
	fields, rest, _ := ascii.Cut(text(length), 0)
	r := request(rest)
	r.AttemptAgeMs, r.Flags = attemptAgeMs, governor.Flags(flags)
	g.Advance(now)
	o := outcome(status, facts, fields, clockMs, ageMs)
	g.Overhear(&r, &o)
}

// page reads the page's origin, a newline, and its response's fields.
//
//go:wasmexport page
func page(now float64, length int32) {
	origin, fields, _ := ascii.Cut(text(length), '\n')
	g.Advance(now)
	g.HearPage(origin, fields)
}

//go:wasmexport release
func release(now float64, id uint32, body int32) {
	g.Advance(now)
	g.Release(governor.ID(id), governor.Body(body))
}

//go:wasmexport abort
func abort(now float64, id uint32) {
	g.Advance(now)
	g.Abort(governor.ID(id))
}

//go:wasmexport update
func update(now float64, id, flags uint32, waitMs float64) {
	g.Advance(now)
	g.Update(governor.ID(id), governor.Flags(flags), waitMs)
}

//go:wasmexport requeue
func requeue(now float64, id uint32) {
	g.Advance(now)
	g.Requeue(governor.ID(id))
}

//go:wasmexport rush
func rush(now float64, id uint32, urgency int32) {
	g.Advance(now)
	g.Rush(governor.ID(id), governor.Urgency(urgency))
}

//go:wasmexport steer
func steer(now float64, order, length int32) {
	g.Advance(now)
	g.Steer(governor.Order(order), text(length))
	collect()
}

//go:wasmexport online
func online(now float64) {
	g.Advance(now)
	g.Online()
}

//go:wasmexport receive
func receive(now float64, length int32) {
	g.Advance(now)
	g.Receive(input[:length])
}

// written reads another tab's write as it would a request.
//
//go:wasmexport written
func written(now float64, length int32, ageMs float64) {
	r := request(text(length))
	r.AgeMs = ageMs
	g.Advance(now)
	g.Written(&r)
}

//go:wasmexport tick
func tick(now float64) { g.Advance(now) }

//go:wasmexport slept
func slept(ms float64) { g.Slept(ms) }

//go:wasmexport greet
func greet() { g.Greet() }

//go:wasmexport http1
func http1(id uint32) { g.HTTP1(governor.ID(id)) }

//go:wasmexport limits
func limits(clockMs float64) int32 {
	output = g.AppendMemory(output[:0], clockMs)
	return int32(len(output))
}

// recall reads a scope's key, a newline and a path. The rest is as in a record that limits wrote.
//
//go:wasmexport recall
func recall(now float64, length int32, ageMs float64, kind int32, n0, n1, n2, n3, n4, n5, n6, n7, n8, n9 float64) {
	scope, path, _ := ascii.Cut(text(length), '\n')
	g.Advance(now)
	g.Recall(scope, path, ageMs, int(kind), []float64{n0, n1, n2, n3, n4, n5, n6, n7, n8, n9})
}

// next returns an action as call<<9 | code<<5 | hasValue<<4 | kind. When there is none, it returns the time to
// wake at, negated, which saves the shim a call.
//
//go:wasmexport next
func next() float64 {
	var more bool
	if action, more = g.Next(); !more {
		return -g.WakeAt()
	}
	packed := uint32(action.Call)<<9 | uint32(action.Code)<<5 | uint32(action.Kind)
	if action.Value != 0 {
		packed |= 1 << 4
	}
	return float64(packed)
}

// value belongs to the action that next last returned.
//
//go:wasmexport value
func value() float64 { return action.Value }

//go:wasmexport followed
func followed(id uint32) bool { return g.Followed(governor.ID(id)) }

//go:wasmexport why
func why(now float64, id uint32) int32 {
	g.Advance(now)
	return int32(g.Why(governor.ID(id)))
}

//go:wasmexport scopes
func scopes(now float64) int32 {
	g.Advance(now)
	output = g.AppendScopes(output[:0])
	return int32(len(output))
}

//go:wasmexport message
func message() int32 {
	output = append(output[:0], g.Message()...)
	return int32(len(output))
}
