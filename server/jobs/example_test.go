package jobs_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/flyball/flyball/server/jobs"
	"github.com/flyball/flyball/server/jobs/broker"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// openQueue opens a queue on an embedded broker. A real program keeps the directory.
func openQueue() (queue *jobs.Queue, closeAll func()) {
	dir, err := os.MkdirTemp("", "jobs")
	check(err)
	embedded, err := broker.Embed(dir)
	check(err)
	queue, err = jobs.Open(context.Background(), embedded.Conn, jobs.Config{})
	check(err)
	return queue, func() { check(errors.Join(queue.Close(), embedded.Close(), os.RemoveAll(dir))) }
}

func Example() {
	queue, closeAll := openQueue()
	defer closeAll()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	for _, step := range []string{"reserve", "pay", "pay", "ship"} {
		receipt, err := queue.Enqueue(ctx, jobs.Submission{
			Caller: "ana", IdempotencyKey: "order-7-" + step, Key: "order-7", Payload: []byte(step),
		})
		check(err)
		if receipt.Repeat {
			fmt.Println("already accepted:", step)
		}
	}

	check(queue.Work(ctx, func(_ context.Context, job jobs.Job) (any, error) {
		fmt.Printf("%s: %s\n", job.Key, job.Payload)
		if string(job.Payload) == "ship" {
			stop()
		}
		return nil, nil
	}))
	// Output:
	// already accepted: pay
	// order-7: reserve
	// order-7: pay
	// order-7: ship
}

func ExampleQueue_AcceptHandler() {
	queue, closeAll := openQueue()
	defer closeAll()

	mux := http.NewServeMux()
	mux.Handle("GET /orders/status/{id}", queue.StatusHandler())
	mux.Handle("POST /orders", queue.AcceptHandler("/orders/status/", func(_ *http.Request, body []byte) (jobs.Submission, error) {
		if !json.Valid(body) {
			return jobs.Submission{}, &jobs.InputError{Field: "body", Problem: "is not valid JSON"}
		}
		const user = "ana" // From the request's session.
		return jobs.Submission{Caller: user, Key: user, Payload: body}, nil
	}))

	order := httptest.NewRequest(http.MethodPost, "/orders", strings.NewReader(`{"item": "tea"}`))
	order.Header.Set("Idempotency-Key", `"8e03978e"`)
	accepted, status := httptest.NewRecorder(), httptest.NewRecorder()
	mux.ServeHTTP(accepted, order)
	mux.ServeHTTP(status, httptest.NewRequest(http.MethodGet, accepted.Header().Get("Location"), nil))
	fmt.Println(accepted.Code, status.Body)
	// Output: 202 {"state":"queued","attempts":0}
}

func ExampleQueue_Redrive() {
	queue, closeAll := openQueue()
	defer closeAll()
	ctx := context.Background()

	_, err := queue.Enqueue(ctx, jobs.Submission{IdempotencyKey: "1", Payload: []byte("charge")})
	check(err)
	working, stop := context.WithCancel(ctx)
	check(queue.Work(working, func(context.Context, jobs.Job) (any, error) {
		stop()
		return nil, jobs.Permanent(errors.New("card declined"))
	}))

	for letter, err := range queue.DeadLetters(ctx) {
		check(err)
		check(queue.Redrive(ctx, letter.ID))
		status, err := queue.Status(ctx, letter.ID)
		check(err)
		fmt.Printf("%s (%s) is %s again\n", letter.Payload, letter.Error, status.State)
	}
	// Output: charge (card declined) is queued again
}
