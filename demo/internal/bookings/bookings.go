// Package bookings is the demo's write path: a booking is accepted into a durable queue, and applied to SQLite exactly
// once, in order for its account. Several processes may share the queue and the database file.
package bookings

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/flyball/flyball/demo/internal/object"
	"github.com/flyball/flyball/server/jobs"
)

const (
	listPath   = "/api/bookings"
	statusPath = "/api/bookings/status/"
	// pageSize bounds one answer to about a megabyte.
	pageSize = 10_000
)

// Config is what a Service needs from its program.
type Config struct {
	// DB is an SQLite database whose connections have a busy_timeout and synchronous(FULL).
	DB *sql.DB
	// Queue holds bookings and nothing else.
	Queue *jobs.Queue
	// HasCity reports whether there is a city with this ID. It is asked before a booking is accepted, so it should
	// not depend on DB: the queue is there to take bookings while DB is slow or down. Default: every city exists.
	HasCity func(ctx context.Context, id int64) (bool, error)
	// Gate is passed before each use of DB, and release is called after it. It may wait. Its error means that the
	// database is unavailable: a request is refused, and a booking waits without losing an attempt. Default: open.
	Gate func(ctx context.Context) (release func(), err error)
}

// Booking is a stay. Its ID, given when it is applied, rises in the order applied.
type Booking struct {
	ID      int64  `json:"id,omitzero"`
	Account string `json:"account"`
	City    int64  `json:"city"`
	Nights  int64  `json:"nights"`
	// Ref is the caller's own name for it, by which a page knows in the list a booking whose answer it has not heard.
	// A booking that was given none is listed with its job's ID.
	Ref string `json:"ref,omitempty"`
}

// Service accepts, applies and lists bookings.
type Service struct{ config Config }

// New creates the bookings table if it is missing.
func New(ctx context.Context, config Config) (*Service, error) {
	if config.DB == nil || config.Queue == nil {
		return nil, errors.New("bookings: Config.DB and Config.Queue are required")
	}
	if config.HasCity == nil {
		config.HasCity = func(context.Context, int64) (bool, error) { return true, nil }
	}
	if config.Gate == nil {
		config.Gate = func(context.Context) (func(), error) { return func() {}, nil }
	}
	if err := prepare(ctx, config.DB); err != nil {
		return nil, fmt.Errorf("bookings: %w", err)
	}
	return &Service{config}, nil
}

// Register adds POST and GET /api/bookings, and GET /api/bookings/status/{id}.
func (s *Service) Register(mux *http.ServeMux) {
	mux.Handle("POST "+listPath, s.config.Queue.AcceptHandler(statusPath, s.submission))
	mux.HandleFunc("GET "+listPath, s.serveList)
	mux.Handle("GET "+statusPath+"{id}", s.config.Queue.StatusHandler())
}

// Work applies bookings until ctx ends.
func (s *Service) Work(ctx context.Context) error { return s.config.Queue.Work(ctx, s.apply) }

// submission queues the booking in one spelling, so that a repeat matches however its JSON is laid out.
func (s *Service) submission(r *http.Request, body []byte) (jobs.Submission, error) {
	booking, err := parseBooking(body)
	if err != nil {
		return jobs.Submission{}, err
	}
	known, err := s.config.HasCity(r.Context(), booking.City)
	if err != nil {
		return jobs.Submission{}, err
	}
	if !known {
		return jobs.Submission{}, object.Invalid("city", "must be the ID of a known city, got %d", booking.City)
	}
	payload, err := json.Marshal(booking)
	// The demo has no sign-in, so the account stands in for the caller. A real service takes it from the session.
	return jobs.Submission{Caller: booking.Account, Key: booking.Account, Payload: payload}, err
}

func (s *Service) apply(ctx context.Context, job jobs.Job) (any, error) {
	var booking Booking
	if err := json.Unmarshal(job.Payload, &booking); err != nil {
		return nil, jobs.Permanent(err)
	}
	release, err := s.config.Gate(ctx)
	if err != nil {
		return nil, jobs.Unavailable(err)
	}
	defer release()
	// The booking was checked when it was accepted, so whatever fails now is the database.
	booking.ID, err = insertOnce(ctx, s.config.DB, job.ID, booking)
	return booking, jobs.Unavailable(err)
}

type page struct {
	Bookings []Booking `json:"bookings"`
	// After is set if there are more: it is the "after" parameter of the next page.
	After int64 `json:"after,omitzero"`
}

func (s *Service) serveList(w http.ResponseWriter, r *http.Request) {
	page, err := s.list(r)
	if err != nil {
		jobs.WriteError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(page) // The client has gone.
}

func (s *Service) list(r *http.Request) (page, error) {
	query := r.URL.Query()
	account, err := cleanAccount(query.Get("account"))
	if err != nil {
		return page{}, err
	}
	var after int64
	if query.Has("after") {
		if after, err = strconv.ParseInt(query.Get("after"), 10, 64); err != nil {
			return page{}, object.Invalid("after", "must be a booking's id, got %.40q", query.Get("after"))
		}
	}
	release, err := s.config.Gate(r.Context())
	if err != nil {
		return page{}, err
	}
	defer release()
	bookings, err := selectBookings(r.Context(), s.config.DB, account, after, pageSize+1)
	if len(bookings) > pageSize {
		return page{bookings[:pageSize], bookings[pageSize-1].ID}, err
	}
	return page{Bookings: bookings}, err
}
