// Package tabs lets an app's governors act as one client. Each reports its attempts in limited scopes, and treats the
// others' as its own, so that all learn the same things. None owns a share, so none can take one with it
// when it closes.
//
// Messages hold origins, paths, hashes and numbers: never a query, a header's text or a body.
package tabs

import (
	"github.com/flyball/flyball/wasm/hint"
	"github.com/flyball/flyball/wasm/internal/limit"
)

// MaxMessageBytes bounds a message.
const MaxMessageBytes = 1 << 20

// Kind says what a record tells.
type Kind uint32

const (
	// Hello comes from a new tab, and Here answers it.
	Hello Kind = iota + 1
	Here
	// Want says that the sender has calls queued.
	Want
	// Start and End are those of an attempt.
	Start
	End
	// Window and Binding bring a new tab up to date: on an explicit rate, and on one limit.
	Window
	Binding
)

// Record is one piece of news. Its Kind says which fields are sent.
type Record struct {
	Kind  Kind
	Scope string
	// HasQueue means that the sender has calls queued in the scope.
	HasQueue bool

	// Path, Credential and Write say which calls a Start, an End or a Binding is about.
	Path       string
	Credential uint32
	Write      bool

	// Number names an attempt, and Call its call, of whose attempts Failures came before. For a Window, Number counts
	// the starts in it. For a Binding, it is the place of the first with the same limit, and Call is its own.
	Number, Call, Failures uint32
	Previous               limit.Result
	Cost                   float64
	High, Probe            bool
	// AgeMs is how long ago an attempt left, or the last in a Window.
	AgeMs  float64
	Answer limit.Answer

	Prefix, Certain bool
	Summary         limit.Summary
}

func (r *Record) code(c *codec) {
	r.Kind = Kind(c.whole(uint32(r.Kind), uint32(Binding)))
	c.flags(&r.HasQueue)
	if c.text(&r.Scope); r.Kind < Start {
		return
	}
	c.ids(&r.Number)
	if c.numbers(&r.AgeMs); r.Kind == Window {
		return
	}
	if c.text(&r.Path); r.Path == "" || r.Path[0] != '/' {
		c.broken = true
	}
	c.ids(&r.Credential, &r.Call, &r.Failures)
	c.flags(&r.Write, &r.High, &r.Probe, &r.Prefix, &r.Certain)
	c.numbers(&r.Cost)
	r.Previous = limit.Result(c.whole(uint32(r.Previous), uint32(limit.Failed)))
	switch r.Kind {
	case End:
		codeAnswer(c, &r.Answer)
	case Binding:
		numbers := r.Summary.Numbers()
		c.numbers(numbers[:]...)
	}
}

func codeAnswer(c *codec, a *limit.Answer) {
	a.Result = limit.Result(c.whole(uint32(a.Result), uint32(limit.Failed)))
	a.Source = hint.Source(c.whole(uint32(a.Source), uint32(hint.Cache)))
	c.flags(&a.HasWait, &a.Global, &a.HasLevel, &a.Counter.OfClient, &a.Counter.PerResource)
	c.numbers(&a.WaitMs, &a.Level)
	c.ids(&a.Counter.Name)
	a.Level = min(a.Level, 1)
	if count := c.whole(uint32(len(a.Quotas)), hint.MaxQuotas); c.reading {
		a.Quotas = make([]hint.Quota, count)
	}
	for i := range a.Quotas {
		q := &a.Quotas[i]
		q.Unit = hint.Unit(c.whole(uint32(q.Unit), uint32(hint.Output)))
		c.numbers(&q.Limit, &q.Remaining, &q.ResetMs)
		c.flags(&q.HasReset, &q.Rounded, &q.Dated, &q.Bucket)
	}
}

// Batch gathers records into messages.
type Batch struct {
	// Pending is false while there is nothing to send.
	Pending bool
	codec   codec
	message []byte
}

// Add puts a record in the next message from a tab, unless that is so large that its receivers would refuse it.
func (b *Batch) Add(tab uint32, r *Record) {
	if len(b.codec.bytes) > MaxMessageBytes/2 {
		return
	}
	if !b.Pending {
		b.codec.ids(&tab)
	}
	b.Pending = true
	r.code(&b.codec)
}

// Seal ends the message.
func (b *Batch) Seal() { b.message, b.codec.bytes, b.Pending = b.codec.bytes, b.message[:0], false }

// Message returns the one last sealed. It is valid until the next is.
func (b *Batch) Message() []byte { return b.message }

// Read visits a message's records. A malformed one is ignored from where it goes wrong.
func Read(message []byte, visit func(tab uint32, r *Record)) {
	c := codec{bytes: message, reading: true}
	var tab uint32
	for c.ids(&tab); len(c.bytes) > 0 && tab != 0; {
		var r Record
		if r.code(&c); c.broken {
			return
		}
		visit(tab, &r)
	}
}
