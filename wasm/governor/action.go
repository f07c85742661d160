package governor

import "github.com/flyball/flyball/wasm/internal/order"

// ID names a call. The caller picks small numbers from 1 up, and may use one again after its [Forget].
type ID = order.ID

// Action is something that the caller must do, in the order given.
type Action struct {
	Kind ActionKind
	Call ID
	// Code says why, for Reject. For Judge it is a Verdict.
	Code Code
	// Value depends on Kind.
	Value float64
}

// ActionKind says what to do.
type ActionKind int

const (
	// Start sends an attempt; report its end with [Governor.Finish]. Value is the time left before the call's
	// timeout, or 0 if it has none.
	Start ActionKind = iota + 1
	// Deliver gives the caller the outcome just reported. After a response, call [Governor.Release].
	Deliver
	// Copy makes this call's outcome a copy of that of the call whose ID is Value. Its Deliver follows.
	Copy
	// Reject fails the call, or the reading of its body, with Code. Value is the time until a retry could work.
	Reject
	// Discard ends the current attempt: abort it, drop its response, and report nothing more about it.
	Discard
	// Swap exchanges the outcome just reported for the one that the call has set aside, which at first is none.
	Swap
	// Judge gives the outbox the [Verdict] on a [Durable] call, in Code.
	Judge
	// Forget is a call's last action.
	Forget
	// TimeOut says that a [Judged] call's attempt has run out of time. Unless it has been answered, abort it and
	// report [TimedOut].
	TimeOut
	// CheckProtocol asks for a call to [Governor.HTTP1] if this call's origin is known to speak that.
	CheckProtocol
	// WarnHidden says that this call's server seems to hide its rate-limit headers from script. It comes once.
	WarnHidden
	// Broadcast sends [Governor.Message] to the app's other tabs.
	Broadcast
	// Remember stores [Governor.AppendMemory] for the next visit.
	Remember
)

// Code is why a call was rejected.
type Code int

const (
	// CodeAborted is the caller's own abort.
	CodeAborted Code = iota
	CodeSuperseded
	CodeCancelled
	CodeTimeout
	CodeQueueFull
	CodePaused
	CodeCircuitOpen
	CodeOvertaken
)

// CodeNames are the codes as the JavaScript API spells them.
var CodeNames = [...]string{"aborted", "superseded", "cancelled", "timeout", "queue-full", "paused", "circuit-open", "overtaken"}

// Reason is why a call is waiting.
type Reason int

const (
	NotWaiting Reason = iota
	ForStorage
	ForDebounce
	ForOrder
	ForLeader
	ForBackoff
	ForSlot
	// The next four are in the order of limit.Reason.
	ForPause
	ForQuota
	ForRate
	ForBreaker
	ForTab
	ForApp
)

// ReasonNames are the reasons as the JavaScript API spells them, from ForStorage on.
var ReasonNames = [...]string{"storage", "debounce", "order", "joined", "backoff", "slot", "pause", "quota", "rate", "breaker", "tab", "suspended"}

func (g *Governor) emit(kind ActionKind, c *call, value float64) {
	g.actions = append(g.actions, Action{Kind: kind, Call: c.id, Value: value})
}
