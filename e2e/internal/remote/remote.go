// Package remote drives the browsers that chromedp cannot: Firefox and WebKitGTK.
//
// The browser opens one page of this package's, which fetches expressions to evaluate. A further page is a frame of
// that one, so a test gets storage of its own by serving its pages from a port of its own.
package remote

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flyball/flyball/e2e/internal/browser"
)

// patience bounds one evaluation, so that a hung page fails with a message.
const patience = 4 * time.Minute

//go:embed remote.js
var script string

// Browser is one process.
type Browser struct {
	server   *httptest.Server
	stop     func()
	commands chan command
	lastID   atomic.Int64
	waiting  sync.Map // command ID to chan result
}

type command struct {
	ID         string `json:"id"`
	Page       string `json:"page"`
	Expression string `json:"expression"`
}

type result struct {
	Value json.RawMessage
	Error string
}

// Launch starts "firefox" or "webkit" with an empty profile. env is added to its environment.
func Launch(name string, env ...string) (*Browser, error) {
	launch := map[string]func(url string, env []string) (func(), error){"firefox": firefox, "webkit": webKit}[name]
	if launch == nil {
		return nil, fmt.Errorf("the browser must be firefox or webkit, but got %q", name)
	}
	b := &Browser{commands: make(chan command)}
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", Serve)
	mux.HandleFunc("POST /next", func(w http.ResponseWriter, r *http.Request) {
		select {
		case next := <-b.commands:
			_ = json.NewEncoder(w).Encode(next)
		case <-r.Context().Done():
		}
	})
	mux.HandleFunc("POST /results/{id}", func(_ http.ResponseWriter, r *http.Request) {
		var answer result
		if done, ok := b.waiting.Load(r.PathValue("id")); ok && json.NewDecoder(r.Body).Decode(&answer) == nil {
			done.(chan result) <- answer
		}
	})
	b.server = httptest.NewServer(mux)
	var err error
	if b.stop, err = launch(b.server.URL, env); err != nil {
		b.server.Close()
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	return b, nil
}

// Close ends the process and removes its profile.
func (b *Browser) Close() {
	b.stop()
	b.server.CloseClientConnections()
	b.server.Close()
}

// Serve serves a page that can be driven, and is otherwise [browser.Blank].
func Serve(w http.ResponseWriter, r *http.Request) {
	browser.Blank(w, r)
	_, _ = io.WriteString(w, `<script type="module">`+script+`</script>`)
}

// Page is a frame or a window.
type Page struct {
	browser *Browser
	name    string
}

// Open loads a URL that [Serve] answers in a frame, or in a window of its own, which the browser may count as hidden.
func (b *Browser) Open(url string, window bool) (*Page, error) {
	p := &Page{b, strconv.FormatInt(b.lastID.Add(1), 10)}
	return p, (&Page{browser: b}).Eval(fmt.Sprintf("openPage(%q, %q, %t)", p.name, url, window), new(any))
}

// Close closes the page without asking: pagehide fires, and beforeunload may not.
func (p *Page) Close() {
	// This fails only once the browser has gone, and the page with it.
	_ = (&Page{browser: p.browser}).Eval(fmt.Sprintf("closePage(%q)", p.name), new(any))
}

// Eval evaluates an expression, awaits it, and decodes its JSON value.
func (p *Page) Eval(expression string, value any) error {
	b := p.browser
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	next, done := command{strconv.FormatInt(b.lastID.Add(1), 10), p.name, expression}, make(chan result, 1)
	b.waiting.Store(next.ID, done)
	defer b.waiting.Delete(next.ID)
	for commands := b.commands; ; {
		select {
		case commands <- next:
			commands = nil
		case answer := <-done:
			if answer.Error != "" {
				return errors.New(answer.Error)
			}
			return json.Unmarshal(answer.Value, value)
		case <-ctx.Done():
			return fmt.Errorf("the page did not answer %.80s", expression)
		}
	}
}
