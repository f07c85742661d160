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
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/server/jobs"
)

const (
	rounds = 5
	// workers is the queue's default, given to the bare consumer too.
	workers = 8
)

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

func drain(ctx context.Context, r *report.Report) error {
	var rows [][]string
	for _, c := range []struct{ bytes, keys, count int }{{200, 100, 1500}, {200, 1, 600}, {256 << 10, 100, 150}} {
		r.Progress("draining %s on %d keys", size(c.bytes), c.keys)
		payload := random(c.bytes)
		rates, err := race(ctx, c.count,
			func(s *site) (time.Duration, error) { return s.drainBare(ctx, c.count, min(c.keys, workers), payload) },
			func(s *site) (time.Duration, error) { return s.drainQueue(ctx, c.count, c.keys, payload) })
		if err != nil {
			return err
		}
		rows = append(rows, []string{size(c.bytes), fmt.Sprint(c.keys), fmt.Sprintf("%.0f", rates[0]), versus(rates[1], rates[0])})
	}
	r.Text("Jobs finished a second from a backlog, with a handler that does nothing and %d workers, measured in the same way. "+
		"The bare consumer confirms each acknowledgement and stores no status or result. It keeps order only in the row "+
		"with one key, by `MaxAckPending` 1.", workers)
	r.Table([]string{"Payload", "Keys", "Bare JetStream", "`Work`"}, rows)
	return nil
}

func (s *site) drainQueue(ctx context.Context, count, keys int, payload []byte) (time.Duration, error) {
	if err := each(workers, count, func(n int) error { return s.enqueue(ctx, n, keys, payload) }); err != nil {
		return 0, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var done atomic.Int64
	began := time.Now()
	err := s.queue.Work(ctx, func(context.Context, jobs.Job) (any, error) {
		if done.Add(1) == int64(count) {
			stop()
		}
		return nil, nil
	})
	return time.Since(began), err
}

func (s *site) drainBare(ctx context.Context, count, concurrency int, payload []byte) (time.Duration, error) {
	if err := each(workers, count, func(int) error { _, err := s.js.Publish(ctx, bareSubject, payload); return err }); err != nil {
		return 0, err
	}
	config := jetstream.ConsumerConfig{Durable: "bare"}
	if concurrency == 1 {
		config.MaxAckPending = 1
	}
	began := time.Now()
	consumer, err := s.stream.CreateConsumer(ctx, config)
	if err != nil {
		return 0, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(8 << 20))
	if err != nil {
		return 0, err
	}
	defer messages.Stop()
	var acks errgroup.Group
	acks.SetLimit(concurrency)
	for range count {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return 0, err
		}
		acks.Go(func() error { return msg.DoubleAck(ctx) })
	}
	err = acks.Wait()
	return time.Since(began), err
}
