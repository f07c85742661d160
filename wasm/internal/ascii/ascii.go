// Package ascii has the few string functions that the core needs. Importing strings would add the Unicode tables,
// io and sync to the module.
package ascii

// Cut splits s around the first separator.
func Cut(s string, separator byte) (before, after string, found bool) {
	for i := range len(s) {
		if s[i] == separator {
			return s[:i], s[i+1:], true
		}
	}
	return s, "", false
}

// Before returns s up to the first separator, or all of it.
func Before(s string, separator byte) string {
	s, _, _ = Cut(s, separator)
	return s
}

// CutPrefix returns s without a prefix, and whether it had it.
func CutPrefix(s, prefix string) (string, bool) {
	if len(s) >= len(prefix) && s[:len(prefix)] == prefix {
		return s[len(prefix):], true
	}
	return s, false
}

// CutSuffix returns s without a suffix, and whether it had it.
func CutSuffix(s, suffix string) (string, bool) {
	if n := len(s) - len(suffix); n >= 0 && s[n:] == suffix {
		return s[:n], true
	}
	return s, false
}

// Clone returns a copy of s that shares no memory with it.
func Clone(s string) string { return string([]byte(s)) }

// Trim removes spaces and control characters from both ends.
func Trim(s string) string {
	for s != "" && s[0] <= ' ' {
		s = s[1:]
	}
	for s != "" && s[len(s)-1] <= ' ' {
		s = s[:len(s)-1]
	}
	return s
}

// Lower returns s in lower case.
func Lower(s string) string {
	for i := range len(s) {
		if s[i] >= 'A' && s[i] <= 'Z' {
			lowered := []byte(s)
			for j, c := range lowered {
				if c >= 'A' && c <= 'Z' {
					lowered[j] += 'a' - 'A'
				}
			}
			return string(lowered)
		}
	}
	return s
}

// Hash is 32-bit FNV-1a; hash/fnv would bring io and more into the module.
func Hash(s string) uint32 {
	h := uint32(2166136261)
	for i := range len(s) {
		h = (h ^ uint32(s[i])) * 16777619
	}
	return h
}

// Contains reports whether part is within s.
func Contains(s, part string) bool {
	for i := 0; i+len(part) <= len(s); i++ {
		if s[i:i+len(part)] == part {
			return true
		}
	}
	return false
}
