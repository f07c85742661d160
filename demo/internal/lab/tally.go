package lab

import (
	"math"
	"sync"
	"time"
)

const (
	// inTime is how soon after the last key a result has to come to count as an answer.
	inTime = time.Second
	// never is the time taken by a search that got no result.
	never time.Duration = math.MaxInt64
)

// costs are what searches asked of the server.
type costs struct {
	Requests int64 `json:"requests"`
	Refusals int64 `json:"refusals"`
	Failures int64 `json:"failures"`
}

// figures describe searches that have ended. web/feed.ts declares the same shape.
type figures struct {
	Searches int64 `json:"searches"`
	Answered int64 `json:"answered"`
	// MedianMs is over all the searches, so it is null if most were not answered.
	MedianMs *int `json:"medianMs"`
	costs
}

// score adds searches up in a fixed space.
type score struct {
	figures
	answeredByMs [inTime/time.Millisecond + 1]int64
}

func (s *score) add(took time.Duration, c costs) {
	s.Searches++
	s.Requests, s.Refusals, s.Failures = s.Requests+c.Requests, s.Refusals+c.Refusals, s.Failures+c.Failures
	if took <= inTime {
		s.Answered++
		s.answeredByMs[took.Milliseconds()]++
	}
}

func (s *score) read() figures {
	f, sooner := s.figures, int64(0)
	for ms, n := range &s.answeredByMs {
		if sooner += n; n > 0 && 2*sooner >= s.Searches {
			f.MedianMs = &ms
			break
		}
	}
	return f
}

// tally scores a crowd under one set of settings: as a whole, and for each kind of client.
type tally struct {
	mu       sync.Mutex
	all      score
	byClient map[string]*score
}

func newTally() *tally {
	t := &tally{byClient: map[string]*score{}}
	for _, kind := range kinds {
		t.byClient[kind] = &score{}
	}
	return t
}

func (t *tally) add(kind string, took time.Duration, c costs) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.all.add(took, c)
	t.byClient[kind].add(took, c)
}

func (t *tally) read() (all figures, byClient map[string]figures) {
	t.mu.Lock()
	defer t.mu.Unlock()
	byClient = map[string]figures{}
	for kind, score := range t.byClient {
		byClient[kind] = score.read()
	}
	return t.all.read(), byClient
}
