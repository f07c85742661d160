package crash

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/demoproc"
)

// site is demo processes on one data directory, and a client that spreads its requests over them.
type site struct {
	t      *testing.T
	data   string
	args   []string
	demos  []atomic.Pointer[demoproc.Demo]
	client *http.Client
	cut    atomic.Int64 // requests that got no answer
}

func startSite(t *testing.T, processes int, args ...string) *site {
	s := &site{
		t: t, data: t.TempDir(), args: args, demos: make([]atomic.Pointer[demoproc.Demo], processes),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: accounts}},
	}
	for n := range s.demos {
		s.restart(n)
	}
	return s
}

// kills takes the processes in turn.
func (s *site) kills(count int) (blows []func()) {
	for n := range count {
		blows = append(blows, func() { s.restart(n % len(s.demos)) })
	}
	return blows
}

func (s *site) restart(n int) {
	if old := s.demos[n].Load(); old != nil {
		old.Kill()
	}
	demo, err := demoproc.Start(s.t.Context(), s.data, s.args...)
	require.NoError(s.t, err)
	s.t.Cleanup(demo.Kill)
	s.demos[n].Store(demo)
}

// send repeats a request, as an outbox does, until it is answered with anything but "try again".
func (s *site) send(ctx context.Context, method, path, key, body string, want int) (http.Header, []byte, error) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		demo := s.demos[rand.IntN(len(s.demos))].Load()
		request, err := http.NewRequestWithContext(ctx, method, demo.URL+path, strings.NewReader(body))
		if err != nil {
			return nil, nil, err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", key)
		response, err := s.client.Do(request)
		var answer []byte
		if err == nil {
			answer, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		switch {
		case err != nil:
			s.cut.Add(1)
		case response.StatusCode == want:
			return response.Header, answer, nil
		case response.Header.Get("Retry-After") == "":
			return nil, nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
		}
	}
	return nil, nil, fmt.Errorf("%s %s: %w", method, path, ctx.Err())
}

func (s *site) book(ctx context.Context, account, n int) (location string, err error) {
	body := fmt.Sprintf(`{"account": "a%d", "city": %d, "nights": %d}`, account, saoPaulo, n+1)
	header, _, err := s.send(ctx, http.MethodPost, "/api/bookings", fmt.Sprintf(`"%d"`, n), body, http.StatusAccepted)
	return header.Get("Location"), err
}

func (s *site) get(ctx context.Context, path string, into any) error {
	_, answer, err := s.send(ctx, http.MethodGet, path, "", "", http.StatusOK)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

func (s *site) awaitDone(ctx context.Context, locations []string) error {
	for len(locations) > 0 {
		var status struct{ State, Error string }
		if err := s.get(ctx, locations[0], &status); err != nil {
			return err
		}
		switch status.State {
		case "done":
			locations = locations[1:]
		case "dead":
			return fmt.Errorf("%s is dead: %s", locations[0], status.Error)
		default:
			time.Sleep(200 * time.Millisecond)
		}
	}
	return nil
}
