package governor

import "github.com/flyball/flyball/wasm/internal/ascii"

// commonPrefix returns the whole segments that two paths start with, ending in a slash.
func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return directory(a[:n])
}

// directory returns a path up to and including its last slash.
func directory(path string) string {
	for path != "" && path[len(path)-1] != '/' {
		path = path[:len(path)-1]
	}
	return path
}

// isID guesses that a segment names one of many like things: "17", "2027-01-02", a UUID; but not "v2" or "oauth2".
func isID(segment string) bool {
	const shortestOpaqueID = 8
	for i := range len(segment) {
		if segment[i] >= '0' && segment[i] <= '9' {
			return i == 0 || len(segment) >= shortestOpaqueID
		}
	}
	return false
}

// collection returns the part of a path before its last ID, or "" if it has none.
func collection(path string) string {
	for len(path) > 1 {
		parent := directory(path[:len(path)-1])
		if isID(ascii.Before(path[len(parent):], '/')) {
			return parent
		}
		path = parent
	}
	return ""
}

// sameShape reports whether two paths differ in nothing but IDs.
func sameShape(a, b string) bool {
	for a != b {
		x, restA, moreA := ascii.Cut(a, '/')
		y, restB, moreB := ascii.Cut(b, '/')
		if moreA != moreB || x != y && (!isID(x) || !isID(y)) {
			return false
		}
		a, b = restA, restB
	}
	return true
}

// oneNeighbour is the weight of a success on a path of the same shape or reach. One that is only in the same
// directory weighs 1: /api/feed says little about /api/report, but several such successes look like a job.
const oneNeighbour = 4

// successes holds the latest requests that a scope's server took.
type successes struct {
	recent [16]struct {
		path string
		at   Millis
	}
	count int
	// run counts those since there was last a gap.
	run    int
	lastAt Millis
}

func (s *successes) add(f *flight, now Millis) {
	if f.sentAt-s.lastAt > idleGapMs {
		s.run = 0
	}
	s.run++
	s.lastAt = now
	entry := &s.recent[s.count%len(s.recent)]
	entry.path, entry.at = f.path, now
	s.count++
}

// neighbours weighs the successes after since that bear on a path.
func (s *scope) neighbours(path string, reach *reach, since Millis) (weight int) {
	for _, success := range s.past.recent[:min(s.past.count, len(s.past.recent))] {
		switch {
		case success.at <= since:
		case sameShape(success.path, path) || reach != nil && s.routes.match(success.path).reach == reach:
			weight += oneNeighbour
		case directory(success.path) == directory(path):
			weight++
		}
	}
	return weight
}
