// Package feed streams the server's state to the dashboard and the lab as server-sent events.
package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/flyball/flyball/demo/internal/problem"
)

const (
	// interval is the time between events.
	interval = 500 * time.Millisecond
	// history is how many events are kept, and replayed to a new viewer: two minutes.
	history = 240
	// maxViewers bounds the streams. A further viewer gets 503.
	maxViewers = 64
	// patience is how long a viewer may leave events unread before it is dropped.
	patience = 10 * time.Second
)

// Feed is the handler of the event stream. Viewers share one ring of encoded events, so a slow one holds up
// nobody and costs no memory.
type Feed struct {
	sampler sampler
	viewers chan struct{}
	ended   chan struct{}

	mu        sync.Mutex
	ring      [history][]byte
	published int
	next      chan struct{} // Closed by the next event.
}

// New returns a feed that Run brings to life.
func New(sources Sources) *Feed {
	return &Feed{
		sampler: sampler{Sources: sources},
		viewers: make(chan struct{}, maxViewers),
		ended:   make(chan struct{}),
		next:    make(chan struct{}),
	}
}

// Run publishes events until ctx ends, and then ends every stream.
func (f *Feed) Run(ctx context.Context) {
	defer close(f.ended)
	ticks := time.Tick(interval)
	for {
		f.publish(time.Now())
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (f *Feed) publish(now time.Time) {
	data, err := json.Marshal(f.sampler.sample(now))
	if err != nil {
		slog.Error("a sample cannot be encoded", "error", err)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ring[f.published%history] = fmt.Appendf(nil, "data: %s\n\n", data)
	f.published++
	close(f.next)
	f.next = make(chan struct{})
}

// since returns the events after the first seen, how many there have been, and a signal of the next.
func (f *Feed) since(seen int) (events []byte, published int, next <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := max(seen, f.published-history); i < f.published; i++ {
		events = append(events, f.ring[i%history]...)
	}
	return events, f.published, f.next
}

func (f *Feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case f.viewers <- struct{}{}:
		defer func() { <-f.viewers }()
	default:
		w.Header().Set("Retry-After", "5")
		problem.Write(w, http.StatusServiceUnavailable, fmt.Sprintf("%d viewers are already watching.", maxViewers))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // Or nginx would hold events back.
	stream := http.NewResponseController(w)
	for seen := 0; r.Method != http.MethodHead; {
		events, published, next := f.since(seen)
		seen = published
		_ = stream.SetWriteDeadline(time.Now().Add(patience))
		if _, err := w.Write(events); err != nil || stream.Flush() != nil {
			return
		}
		select {
		case <-next:
		case <-r.Context().Done():
			return
		case <-f.ended:
			return
		}
	}
}
