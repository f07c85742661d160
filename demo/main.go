// Command flyball-demo serves a search of the world's cities, with notes and bookings, a lab and a dashboard.
// docs/demo.md is its manual.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// shutdownGrace is how long admitted work has to finish. It is under Kubernetes' and systemd's own patience.
const shutdownGrace = 20 * time.Second

type options struct {
	addr, data, nats string
	// labFlag is nil unless --lab was given.
	labFlag *bool
}

func main() {
	var o options
	flag.StringVar(&o.addr, "addr", "127.0.0.1:8080", "listen on `HOST:PORT`; port 0 picks a free one")
	flag.StringVar(&o.data, "data", "data", "keep notes, bookings and the queue in `DIR`")
	flag.StringVar(&o.nats, "nats", "", "use the NATS cluster at `URL` in place of the embedded broker")
	lab := flag.Bool("lab", false, "let any visitor slow and load this server (default: on only for loopback)")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "flyball-demo: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	flag.Visit(func(given *flag.Flag) {
		if given.Name == "lab" {
			o.labFlag = lab
		}
	})
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "flyball-demo:", err)
		os.Exit(1)
	}
}

func run(o options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", o.addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	app, err := open(ctx, o, listener.Addr().(*net.TCPAddr))
	defer func() { err = errors.Join(err, app.close()) }()
	if err != nil {
		return err
	}
	handler, err := app.routes()
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute, // The event stream sets its own.
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	fmt.Printf("Flyball demo: http://%s\n", listener.Addr())

	select {
	case err := <-failed:
		return err
	case err := <-app.failed:
		return err
	case <-ctx.Done():
	}
	stop() // A second signal ends the process at once.
	slog.Info("shutting down: refusing new work and finishing what was admitted")
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	return errors.Join(app.drain(grace), server.Shutdown(grace))
}
