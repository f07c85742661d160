package admission

import (
	"hash/maphash"
	"math/bits"
	"strings"
)

// longestRouteName bounds a name in Stats, logs and metrics. Routes that differ only past it are still told apart.
const longestRouteName = 120

// routeKey identifies a route without building its name, which few requests need.
type routeKey struct {
	hash         uint64
	method, text string // without a method, text is a name that the app gave
}

func namedRoute(name string) routeKey {
	return routeKey{hash: maphash.String(keySeed, name), text: name}
}

// pathRoute is the method and the path, with its IDs collapsed.
func pathRoute(method, path string) routeKey {
	hash := maphash.String(keySeed, method)
	for segment := range strings.SplitSeq(path, "/") {
		if hash = bits.RotateLeft64(hash, 7) * 0x9e3779b97f4a7c15; segment != "" {
			hash ^= maphash.String(keySeed, collapse(segment))
		}
	}
	return routeKey{hash, method, path}
}

// collapse hides a segment that names one of many like things: "17", "2027-01-02", a UUID; but not "v2" or "oauth2".
// The governor draws the same line, so that it keeps a level for each route.
func collapse(segment string) string {
	const shortestOpaqueID = 8
	for i := range len(segment) {
		if '0' <= segment[i] && segment[i] <= '9' {
			if i == 0 || len(segment) >= shortestOpaqueID {
				return "*"
			}
			break
		}
	}
	return segment
}

func (k routeKey) name() string {
	name := []byte(k.text[:min(len(k.text), longestRouteName)])
	if k.method != "" {
		name = append([]byte(k.method), ' ')
		for segment := range strings.SplitSeq(k.text, "/") {
			if name = append(append(name, collapse(segment)...), '/'); len(name) > longestRouteName {
				break
			}
		}
		name = name[:min(len(name)-1, longestRouteName)]
	}
	if len(name) == 0 {
		return "(none)"
	}
	return strings.ToValidUTF8(string(name), "?")
}
