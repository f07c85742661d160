package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/server/jobs"
)

const rounds = 5

// contender does count jobs on a fresh site, and returns how long the part that counts took.
type contender func(*site) (time.Duration, error)

// race runs the contenders in turn, several times, and returns the median jobs a second of each.
func race(ctx context.Context, count int, contenders ...contender) ([]float64, error) {
	runs := make([][]float64, len(contenders))
	for range rounds {
		for i, run := range contenders {
			err := withSite(ctx, func(s *site) error {
				took, err := run(s)
				runs[i] = append(runs[i], float64(count)/took.Seconds())
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	rates := make([]float64, len(runs))
	for i, run := range runs {
		slices.Sort(run)
		rates[i] = run[len(run)/2]
	}
	return rates, nil
}

func random(bytes int) []byte {
	payload := make([]byte, bytes)
	rand.Read(payload)
	return payload
}

func accept(ctx context.Context, r *report.Report) error {
	var rows [][]string
	worst := math.Inf(1)
	for _, c := range []struct{ bytes, senders, count int }{{200, 1, 1500}, {200, 32, 1500}, {256 << 10, 1, 150}, {256 << 10, 32, 150}} {
		r.Progress("accepting %s from %d senders", size(c.bytes), c.senders)
		payload := random(c.bytes)
		sending := func(send func(s *site, n int) error) contender {
			return func(s *site) (time.Duration, error) {
				began := time.Now()
				err := each(c.senders, c.count, func(n int) error { return send(s, n) })
				return time.Since(began), err
			}
		}
		rates, err := race(ctx, c.count,
			sending(func(s *site, _ int) error { _, err := s.js.Publish(ctx, bareSubject, payload); return err }),
			sending(func(s *site, n int) error { return s.enqueue(ctx, n, 100, payload) }),
			sending(func(s *site, n int) error { return s.post(ctx, n, payload) }))
		if err != nil {
			return err
		}
		worst = min(worst, rates[1]/rates[0])
		rows = append(rows, []string{size(c.bytes), fmt.Sprint(c.senders), fmt.Sprintf("%.0f", rates[0]), versus(rates[1], rates[0]), versus(rates[2], rates[0])})
	}
	r.Text("Jobs accepted a second, the median of %d interleaved runs, each on a fresh embedded broker that syncs every write. "+
		"Every sender waits for each answer; 32 of them keep the broker's disk busy, as an asynchronous publisher would. "+
		"The bare stream keeps no idempotency keys. `AcceptHandler` is called without a socket.", rounds)
	r.Table([]string{"Payload", "Senders", "Bare JetStream", "`Enqueue`", "`AcceptHandler`"}, rows)
	r.Target("`Enqueue` against bare publishes, worst row", "at least 0.5 x", fmt.Sprintf("%.2f x", worst), worst >= 0.5)
	return nil
}

func (s *site) post(ctx context.Context, n int, payload []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "/", bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", fmt.Sprintf(`"%d"`, n))
	response := httptest.NewRecorder()
	s.queue.AcceptHandler("/", func(_ *http.Request, body []byte) (jobs.Submission, error) {
		return jobs.Submission{Key: fmt.Sprint(n % 100), Payload: body}, nil
	}).ServeHTTP(response, request)
	if response.Code != http.StatusAccepted {
		return fmt.Errorf("status %d: %s", response.Code, response.Body)
	}
	return nil
}

func versus(ours, bare float64) string { return fmt.Sprintf("%.0f (%.2f x)", ours, ours/bare) }
