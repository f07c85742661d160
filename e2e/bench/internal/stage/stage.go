// Package stage gives a benchmark part Chromium, and a server of the built package, the peers and the part's scripts.
package stage

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/flyball/flyball/e2e/internal/browser"
)

const peers = `export { default as ky } from "ky"; export { default as PQueue } from "p-queue";
export { default as pLimit } from "p-limit"; export { default as debounce } from "lodash.debounce";`

// Stage serves the package at /dist/, the peers at /peers.js and the part's directory at /part/.
type Stage struct {
	// Mux takes the part's own routes.
	Mux *http.ServeMux
	// URL and H2 are the same site over HTTP/1.1 and HTTP/2.
	URL, H2 string
	Browser *browser.Browser
	servers []*httptest.Server
}

// Start starts the servers and the browser for the part in this directory of e2e/bench.
func Start(ctx context.Context, part string) (*Stage, error) {
	mux, err := browser.Site()
	if err != nil {
		return nil, err
	}
	bundle, err := Bundle(ctx, peers)
	if err != nil {
		return nil, err
	}
	mux.HandleFunc("/peers.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = w.Write(bundle)
	})
	mux.Handle("/part/", http.StripPrefix("/part/", http.FileServer(http.Dir(part))))
	s := &Stage{Mux: mux}
	if s.Browser, err = browser.Launch(ctx, chromedp.Flag("enable-precise-memory-info", true)); err != nil {
		return nil, err
	}
	s.URL, s.H2 = s.Listen(false), s.Listen(true)
	return s, nil
}

// Listen serves the site on a further origin, and returns its URL.
func (s *Stage) Listen(h2 bool) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		// An isolated page's clock ticks in 5 µs rather than 100.
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
		s.Mux.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = quiet
	if server.EnableHTTP2 = h2; h2 {
		server.StartTLS()
	} else {
		server.Start()
	}
	s.servers = append(s.servers, server)
	return server.URL
}

// Close ends the browser and the servers.
func (s *Stage) Close() {
	s.Browser.Close()
	for _, server := range s.servers {
		server.Close()
	}
}

// Page is a tab whose script is the part's page.js.
type Page struct {
	*browser.Tab
	stage  *Stage
	script string
}

// Open loads url in a new profile, with a cold cache.
func (s *Stage) Open(url string) (*Page, error) {
	profile, err := s.Browser.NewProfile()
	if err != nil {
		return nil, err
	}
	return s.open(profile, url)
}

// Sibling loads url in another tab of the page's profile.
func (p *Page) Sibling(url string) (*Page, error) { return p.stage.open(p.Profile, url) }

// open turns off the inspector's watch on scripts and requests, which would be part of what is timed.
func (s *Stage) open(profile *browser.Profile, url string) (*Page, error) {
	tab, err := profile.Open(url, chromedp.WithRuntimeDisabled())
	if err != nil {
		return nil, err
	}
	script := s.URL + "/part/page.js"
	if strings.HasPrefix(url, s.H2) {
		script = "/part/page.js"
	}
	_, err = chromedp.Call(tab.Ctx, network.Disable, cdp.Empty{})
	return &Page{tab, s, script}, err
}

// Close discards the page, its siblings and their profile.
func (p *Page) Close() {
	p.Tab.Close()
	p.Profile.Close()
}

// Call awaits a function that page.js exports.
func Call[T any](p *Page, name string, args ...any) (T, error) {
	value, err := browser.Call[T](p.Tab, `async (script, name, ...args) => (await import(script))[name](...args)`, append([]any{p.script, name}, args...)...)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return value, err
}

// Once is [Call] in a page of its own at url.
func Once[T any](s *Stage, url, name string, args ...any) (T, error) {
	page, err := s.Open(url)
	if err != nil {
		var zero T
		return zero, err
	}
	defer page.Close()
	return Call[T](page, name, args...)
}

// Bundle bundles and minifies a module as an app's build would, leaving out the outbox, which loads on demand.
// Its imports are resolved from e2e/bench.
func Bundle(ctx context.Context, source string) ([]byte, error) {
	esbuild := filepath.Join(browser.Root(), "node_modules", ".bin", "esbuild")
	return Pipe(exec.CommandContext(ctx, esbuild, "--bundle", "--minify", "--format=esm", "--external:./outbox-*"), []byte(source))
}

// Pipe runs a program on this input and returns its output.
func Pipe(cmd *exec.Cmd, input []byte) ([]byte, error) {
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, &complaints)
	}
	return output, nil
}

// quiet drops a server's complaints about the spare TLS handshakes that browsers abandon.
var quiet = log.New(io.Discard, "", 0)
