package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// bucket refills steadily, by its size each minute, as both model vendors' limits do.
type bucket struct {
	unit       string
	size, used float64
	at         time.Time
}

func (b *bucket) drain(now time.Time) {
	b.used, b.at = max(b.used-now.Sub(b.at).Minutes()*b.size, 0), now
}

func (b *bucket) timeFor(amount float64) time.Duration {
	return time.Duration(max(amount, 0) / b.size * float64(time.Minute))
}

// mock is one account at one API.
type mock struct {
	row
	mu       sync.Mutex
	buckets  []*bucket
	random   *rand.Rand
	refusals int

	// GitHub's window.
	used   int
	endsAt time.Time
}

func newMock(r row) *mock {
	m := &mock{row: r, random: rand.New(rand.NewPCG(1, 2))}
	m.buckets = []*bucket{{unit: "requests", size: r.requests}, {unit: "tokens", size: r.tokens}}
	if r.api == "anthropic" {
		m.buckets[1].unit = "input-tokens"
	}
	return m
}

// admit charges a request, and returns its status.
func (m *mock) admit(h http.Header, tokens float64) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.empty {
		return http.StatusTooManyRequests
	}
	if m.random.Float64() < m.overloaded {
		return 529
	}
	now, costs, wait := time.Now(), []float64{1, tokens}, time.Duration(0)
	for i, b := range m.buckets {
		b.drain(now)
		wait = max(wait, b.timeFor(b.used+costs[i]-b.size))
	}
	for i, b := range m.buckets {
		if wait == 0 {
			b.used += costs[i]
		}
		left, full := fmt.Sprintf("%.0f", math.Floor(b.size-b.used)), b.timeFor(b.used)
		if m.api == "openai" {
			h.Set("x-ratelimit-limit-"+b.unit, fmt.Sprintf("%.0f", b.size))
			h.Set("x-ratelimit-remaining-"+b.unit, left)
			h.Set("x-ratelimit-reset-"+b.unit, full.Round(time.Millisecond).String())
		} else {
			h.Set("anthropic-ratelimit-"+b.unit+"-limit", fmt.Sprintf("%.0f", b.size))
			h.Set("anthropic-ratelimit-"+b.unit+"-remaining", left)
			h.Set("anthropic-ratelimit-"+b.unit+"-reset", now.Add(full+time.Second-1).UTC().Format(time.RFC3339))
		}
	}
	if wait == 0 {
		return http.StatusOK
	}
	m.refusals++
	h.Set("Retry-After", fmt.Sprintf("%.0f", math.Ceil(wait.Seconds())))
	if m.api == "openai" {
		h.Set("Retry-After-Ms", fmt.Sprint(wait.Milliseconds()+1))
	}
	return http.StatusTooManyRequests
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if m.api == "github" {
		m.github(w)
		return
	}
	var body struct {
		MaxTokens int `json:"max_tokens"`
		Messages  [1]struct{ Content string }
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if status := m.admit(w.Header(), float64(len(body.Messages[0].Content)/charsPerToken)); status != http.StatusOK {
		w.WriteHeader(status)
		fmt.Fprint(w, `{"type":"error","error":{"message":"refused"}}`)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	time.Sleep(firstToken)
	for range body.MaxTokens / tokensPerChunk {
		if m.api == "anthropic" {
			fmt.Fprint(w, "event: content_block_delta\n")
		}
		fmt.Fprint(w, `data: {"type":"content_block_delta","choices":[]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(chunkGap)
	}
}

func (m *mock) github(w http.ResponseWriter) {
	m.mu.Lock()
	if now := time.Now(); !now.Before(m.endsAt) {
		m.used, m.endsAt = 0, now.Add(githubWindow).Truncate(time.Second)
	}
	m.used++
	left, h := int(m.requests)-m.used, w.Header()
	h.Set("x-ratelimit-limit", fmt.Sprint(m.requests))
	h.Set("x-ratelimit-remaining", fmt.Sprint(max(left, 0)))
	h.Set("x-ratelimit-reset", fmt.Sprint(m.endsAt.Unix()))
	h.Set("x-ratelimit-resource", "core")
	if left < 0 {
		m.refusals++
	}
	m.mu.Unlock()
	if left < 0 {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"message":"API rate limit exceeded"}`)
		return
	}
	h.Set("Cache-Control", "private, max-age=60, s-maxage=60")
	time.Sleep(firstToken)
	fmt.Fprint(w, "{}")
}
