package reach

import (
	"github.com/flyball/flyball/wasm/internal/limit"
	"github.com/flyball/flyball/wasm/internal/list"
)

// oneNeighbour is the weight of a success on a path of the same shape. One that is only in the same directory weighs
// 1: /api/feed says little about /api/report, but several such successes look like a job.
const oneNeighbour = 4

// A server begins to count a run when its first request arrives. That is before its answer, and within connectMs of
// its leaving even if a connection had to be opened.
const connectMs = 150

// history holds the latest requests that a scope's server took, for a limit that is yet to show itself.
type history struct {
	_ list.Incomparable

	recent [16]struct {
		_   list.Incomparable
		key Key
		at  Millis
	}
	count int
	// run counts those since there was last a gap in demand, which ended at from.
	run          int
	from, lastAt Millis
	// credentials that have got through, each in the place that its hash picks.
	credentials *[256]uint32
}

// Passes is how many requests the server has taken.
func (t *Table) Passes() int { return t.history.count }

func (h *history) add(f *Attempt, now Millis) {
	if h.run == 0 || f.MadeAt > h.lastAt+limit.IdleMs {
		h.run, h.from = 0, min(now, f.SentAt+connectMs)
	}
	h.run++
	h.lastAt = now
	entry := &h.recent[h.count%len(h.recent)]
	entry.key, entry.at = f.Key, now
	h.count++
	if credential := f.Key.Credential; credential != 0 {
		if h.credentials == nil {
			h.credentials = new([256]uint32)
		}
		h.credentials[uint8(credential)] = credential
	}
}

func (h *history) knows(credential uint32) bool {
	return credential == 0 || h.credentials != nil && h.credentials[uint8(credential)] == credential
}

// around returns a new limit that knows of the successes that bear on an attempt.
func (h *history) around(f *Attempt) limit.Limit {
	weight, passedAt, shape := 0, 0.0, Shape(f.Key.Path)
	for _, success := range h.recent[:min(h.count, len(h.recent))] {
		switch {
		case success.key.Write != f.Key.Write:
			continue
		case Shape(success.key.Path) == shape:
			weight += oneNeighbour
		case directory(success.key.Path) == directory(f.Key.Path):
			weight++
		default:
			continue
		}
		passedAt = max(passedAt, success.at)
	}
	switch {
	case weight < oneNeighbour:
		return limit.New(0, f.SentAt, 0)
	case f.MadeAt > h.lastAt+limit.IdleMs:
		return limit.New(0, f.SentAt, passedAt)
	}
	return limit.New(h.run, h.from, passedAt)
}
