// Package sim runs governors against simulated servers in virtual time, for tests and benchmarks. It is no part of
// the WebAssembly module.
package sim

import (
	"container/heap"
	"math/rand/v2"
)

// Millis is virtual time.
type Millis = float64

const (
	// StartMs is when a world begins.
	StartMs = 1000
	// EpochMs is the wall clock at virtual time 0: part way through a second, as a real one would be.
	EpochMs = 1_800_000_000_350
	// horizonMs ends a run that would never end by itself.
	horizonMs = 72 * 3_600_000
)

// World is a clock, a network and one server.
type World struct {
	Now    Millis
	Random *rand.Rand
	Serve  Server
	// LatencyMs is a round trip. Each leg varies by Jitter as a share, and one in Straggler, if that is not 0,
	// takes three times as long.
	LatencyMs, Jitter float64
	Straggler         int

	// Serving is the call whose request the server has in hand.
	Serving  *Call
	Requests []Request
	Refusals int
	Tabs     []*Tab

	events events
}

// Request is one that reached the server.
type Request struct {
	At   Millis
	Path string
	Reply
}

// Reply is a server's answer, which leaves after WorkMs.
type Reply struct {
	Status int
	Fields string
	WorkMs Millis
	// BodyMs is how long its body is read for, as a stream.
	BodyMs Millis
}

// Server answers a request for a path, with its query.
type Server func(w *World, path string) Reply

// New returns a world with a steady network.
func New(seed uint64, latencyMs Millis, serve Server) *World {
	return &World{Now: StartMs, Random: rand.New(rand.NewPCG(seed, 1)), Serve: serve, LatencyMs: latencyMs, Jitter: 0.1}
}

// After schedules something.
func (w *World) After(delayMs Millis, do func()) {
	w.events.count++
	heap.Push(&w.events, event{w.Now + delayMs, w.events.count, do})
}

// Run goes on until nothing is left to happen.
func (w *World) Run() { w.run(horizonMs) }

// RunFor lets time pass.
func (w *World) RunFor(lengthMs Millis) {
	end := w.Now + lengthMs
	w.run(end)
	w.Now = end
}

func (w *World) run(end Millis) {
	for w.events.Len() > 0 && w.events.list[0].at <= end {
		e := heap.Pop(&w.events).(event)
		w.Now = e.at
		e.do()
	}
}

// Send makes a round trip, as bare fetch would.
func (w *World) Send(c *Call, then func(Reply)) {
	w.After(w.leg(), func() {
		w.Serving = c
		reply := w.Serve(w, c.Path)
		w.Requests = append(w.Requests, Request{w.Now, c.Path, reply})
		if reply.Status != 200 {
			w.Refusals++
		}
		w.After(reply.WorkMs+w.leg(), func() { then(reply) })
	})
}

func (w *World) leg() Millis {
	ms := w.LatencyMs / 2 * (1 + w.Jitter*(2*w.Random.Float64()-1))
	if w.Straggler > 0 && w.Random.IntN(w.Straggler) == 0 {
		return 3 * ms
	}
	return ms
}

// SentTo returns when each request for a path arrived.
func (w *World) SentTo(path string) (times []Millis) {
	for _, r := range w.Requests {
		if r.Path == path {
			times = append(times, r.At)
		}
	}
	return times
}

type event struct {
	at    Millis
	order int
	do    func()
}

type events struct {
	list  []event
	count int
}

func (e *events) Len() int      { return len(e.list) }
func (e *events) Swap(i, j int) { e.list[i], e.list[j] = e.list[j], e.list[i] }
func (e *events) Push(x any)    { e.list = append(e.list, x.(event)) }
func (e *events) Less(i, j int) bool {
	a, b := e.list[i], e.list[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (e *events) Pop() any {
	last := e.list[len(e.list)-1]
	e.list = e.list[:len(e.list)-1]
	return last
}
