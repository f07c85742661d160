package order

import "github.com/flyball/flyball/wasm/internal/ascii"

// span is the part of its resource that a PUT writes. Neighbours on a URL's line whose spans are disjoint form a run,
// and go together.
type span struct {
	// from is the first unit, and to is one past the last, or 0 if the write names no range.
	from, to float64
	// run is the number of the run's first call, and reach is the furthest that it had written when this one joined.
	run   uint64
	reach float64
}

// parseSpan reads a Content-Range, as in "bytes 0-499/1234".
func parseSpan(field string) span {
	first, last, _ := ascii.Cut(ascii.Before(field, '/'), '-')
	if last == "" {
		return span{}
	}
	return span{from: digits(first), to: digits(last) + 1}
}

func digits(s string) (n float64) {
	for i := range len(s) {
		if digit := s[i] - '0'; digit <= 9 {
			n = 10*n + float64(digit)
		}
	}
	return n
}

func (s *span) overlaps(other *span) bool {
	return s.to == 0 || other.to == 0 || other.from < s.to && s.from < other.to
}

// joinRun finds the run of the call at the back of a URL's line.
func (t *Ties) joinRun() {
	s, n := &t.span, t.url.Previous
	s.run, s.reach = t.number, s.to
	if n == nil || s.to == 0 {
		return
	}
	last := &n.Item.ties.span
	for ; n != nil && (last.to == 0 || s.from < last.reach); n = n.Previous {
		if other := &n.Item.ties.span; other.run != last.run {
			break
		} else if s.overlaps(other) {
			return
		}
	}
	s.run, s.reach = last.run, max(last.reach, s.to)
}

// runsWith reports whether two tickets are of one run on a URL's line.
func (t *ticket) runsWith(other *ticket) bool {
	return t == &t.ties.url && t.ties.span.run == other.ties.span.run
}
