package scripted

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/flyball/flyball/e2e/internal/browser"
)

// shownBodyBytes is how much of a request's body a case is shown. It is told the size of the whole.
const shownBodyBytes = 256 << 10

// origin is a server that reports each request to a case, and answers as the case commands.
// The two talk on a port of their own, so that they take none of the browser's six connections.
type origin struct {
	host         string
	api, control *httptest.Server
	events       chan event
	left         context.Context // done when the case stops listening
	leave        context.CancelFunc
	lastID       atomic.Int64
	open         sync.Map // request ID to chan command
}

// event is a request's arrival, or with Gone the client's leaving before the answer ended.
type event struct {
	ID      int64             `json:"id"`
	Gone    bool              `json:"gone,omitempty"`
	Method  string            `json:"method,omitempty"`
	Path    string            `json:"path,omitempty"`
	Proto   string            `json:"proto,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    []byte            `json:"body,omitempty"`
	Size    int64             `json:"size"`
}

// command is the next part of an answer.
type command struct {
	ID      int64
	Status  int         // 0 continues an answer
	Headers [][2]string // sent in the letter case given
	Body    string
	Filler  int  // that many further bytes
	Core    bool // the body is flyball.wasm
	More    bool // the answer stays open
	Drop    bool // the connection closes
}

func newOrigin(host string, h2 bool) *origin {
	o := &origin{host: host, events: make(chan event)}
	o.left, o.leave = context.WithCancel(context.Background())

	api := http.NewServeMux()
	api.HandleFunc("/_frame", o.frame)
	api.HandleFunc("/", o.relay)
	o.api = browser.NewOrigin(api)
	o.api.Config.ErrorLog = log.New(io.Discard, "", 0) // browsers abandon spare TLS handshakes
	if o.api.EnableHTTP2 = h2; h2 {
		o.api.StartTLS()
	} else {
		o.api.Start()
	}

	o.control = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Cache-Control", "no-store")
		if r.Method == http.MethodPost {
			o.accept(w, r)
		} else {
			o.report(w, r)
		}
	}))
	return o
}

func (o *origin) closeWhenLeft(ctx context.Context) {
	select {
	case <-ctx.Done():
		o.leave()
	case <-o.left.Done():
	}
	for _, server := range []*httptest.Server{o.api, o.control} {
		server.CloseClientConnections()
		server.Close()
	}
}

// frame serves the page in which a case runs.
func (o *origin) frame(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	// Chromium repeats some requests that fail on a used connection, so a case starts with none.
	w.Header().Set("Connection", "close")
	if policy := r.URL.Query().Get("csp"); policy != "" {
		w.Header().Set("Content-Security-Policy", policy)
	}
	fmt.Fprintf(w, `<!doctype html><script type="importmap">{"imports":{"flyball":"%[1]s/dist/index.js"}}</script>
<script type="module" src="%[1]s/kit/frame.js"></script><body>`, o.host)
}

func (o *origin) report(w http.ResponseWriter, r *http.Request) {
	defer o.leave()
	w.Header().Set("Content-Type", "application/x-ndjson")
	_, _ = io.WriteString(w, "\n")
	for encoder := json.NewEncoder(w); ; {
		http.NewResponseController(w).Flush()
		select {
		case e := <-o.events:
			_ = encoder.Encode(e)
		case <-r.Context().Done():
			return
		}
	}
}

func (o *origin) accept(w http.ResponseWriter, r *http.Request) {
	var c command
	if err := json.NewDecoder(r.Body).Decode(&c); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if commands, ok := o.open.Load(c.ID); ok {
		commands.(chan command) <- c
	}
	w.WriteHeader(http.StatusNoContent)
}

func (o *origin) emit(e event) {
	select {
	case o.events <- e:
	case <-o.left.Done():
	}
}

func (o *origin) relay(w http.ResponseWriter, r *http.Request) {
	e := event{ID: o.lastID.Add(1), Method: r.Method, Path: r.RequestURI, Proto: r.Proto, Headers: map[string]string{}}
	for name, values := range r.Header {
		e.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	e.Body, _ = io.ReadAll(io.LimitReader(r.Body, shownBodyBytes))
	rest, _ := io.Copy(io.Discard, r.Body)
	e.Size = int64(len(e.Body)) + rest

	commands := make(chan command, 8)
	o.open.Store(e.ID, commands)
	defer o.open.Delete(e.ID)
	o.emit(e)
	for {
		select {
		case c := <-commands:
			if obey(w, c); !c.More {
				return
			}
			http.NewResponseController(w).Flush()
		case <-r.Context().Done():
			o.emit(event{ID: e.ID, Gone: true})
			return
		case <-o.left.Done():
			return
		}
	}
}

func obey(w http.ResponseWriter, c command) {
	if c.Drop {
		panic(http.ErrAbortHandler)
	}
	if c.Status != 0 {
		for _, field := range c.Headers {
			w.Header()[field[0]] = append(w.Header()[field[0]], field[1])
		}
		w.WriteHeader(c.Status)
	}
	_, _ = io.WriteString(w, c.Body)
	_, _ = w.Write(make([]byte, c.Filler))
	if c.Core {
		dist, _ := browser.Dist() // Host has read it
		_, _ = w.Write(dist["flyball.wasm"].Data)
	}
}
