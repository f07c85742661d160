package reach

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

// Shape returns a hash that is equal for paths that differ in nothing but IDs.
func Shape(path string) (shape uint32) {
	for more := true; more; {
		var segment string
		if segment, path, more = ascii.Cut(path, '/'); isID(segment) {
			segment = "*"
		}
		shape = shape*31 + ascii.Hash(segment)
	}
	return shape
}

// maybeSecret reports whether a segment is long enough to be a token, as in a webhook's URL.
func maybeSecret(segment string) bool {
	const shortestToken = 16
	return len(segment) >= shortestToken
}

// first returns where the first segment of a kind starts and ends. Both are the path's length if it has none.
func first(path string, is func(segment string) bool) (start, end int) {
	for start < len(path) {
		segment := ascii.Before(path[start:], '/')
		if is(segment) {
			return start, start + len(segment)
		}
		start += len(segment) + 1
	}
	return len(path), len(path)
}
