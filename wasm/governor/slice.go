package governor

// Timeouts and closed routes can reject thousands of calls at one stroke, and each rejection runs the app's code.
// They go sliceRejections at a time, sliceMs apart, so that the page keeps drawing.
const (
	sliceRejections = 1000
	sliceMs         = 6
)

type slice struct {
	endsAt     Millis
	rejections int
}

func (s *slice) count(now Millis) {
	if now >= s.endsAt {
		*s = slice{endsAt: now + sliceMs}
	}
	s.rejections++
}

// resumeAt is when more may be rejected in bulk.
func (s *slice) resumeAt() Millis {
	if s.rejections < sliceRejections {
		return 0
	}
	return s.endsAt
}
