package writes_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// weather is how the server treats the next requests.
type weather int

const (
	fine weather = iota
	down
	busy
	// lossy applies a write and loses its answer, half of the time.
	lossy
	weathers
)

// effect is the applying of one write.
type effect struct {
	id         int
	user, path string
	// heard is the newest write that the page knew of when it sent this one, and leaving means that it went with the page.
	heard   int
	leaving bool
}

// server applies each idempotency key once, as the user that the cookie names.
type server struct {
	mu      sync.Mutex
	random  *rand.Rand
	weather weather
	keys    map[string]bool
	effects []effect
}

func (s *server) set(w weather) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.weather = w
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	status, delay := s.apply(r, string(body))
	time.Sleep(delay)
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
}

func (s *server) apply(r *http.Request, body string) (status int, delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delay = time.Duration(s.random.IntN(60)) * time.Millisecond
	switch s.weather {
	case down:
		return http.StatusServiceUnavailable, delay
	case busy:
		return http.StatusTooManyRequests, delay
	}
	if key := r.Header.Get("Idempotency-Key"); key == "" || !s.keys[key] {
		s.keys[key] = true
		e := effect{path: r.URL.Path, leaving: r.Header.Get("Leaving") == "true"}
		e.id, _ = strconv.Atoi(body)
		e.heard, _ = strconv.Atoi(r.Header.Get("Heard"))
		if cookie, err := r.Cookie("user"); err == nil {
			e.user = cookie.Value
		}
		s.effects = append(s.effects, e)
	}
	if s.weather == lossy && s.random.IntN(2) == 0 {
		return http.StatusGatewayTimeout, delay
	}
	return http.StatusOK, delay
}
