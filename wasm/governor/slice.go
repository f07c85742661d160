package governor

import "github.com/flyball/flyball/wasm/internal/list"

// Timeouts and closed routes can reject or move thousands of calls at one stroke, and each rejection runs the app's
// code. They go sliceCalls at a time, sliceMs apart, so that the page keeps drawing.
const (
	sliceCalls = 500
	sliceMs    = 4
)

type slice struct {
	_ list.Incomparable

	endsAt Millis
	calls  int
}

func (s *slice) count(now Millis) {
	if now >= s.endsAt {
		*s = slice{endsAt: now + sliceMs}
	}
	s.calls++
}

// resumeAt is when more may be handled in bulk.
func (s *slice) resumeAt() Millis {
	if s.calls < sliceCalls {
		return 0
	}
	return s.endsAt
}
