// Package site serves the built pages and their assets, compressed ahead of time.
package site

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"
)

// policy lets a page use only its own server's files. The core needs 'wasm-unsafe-eval'.
const policy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// codings are in order of preference. Browsers accept Brotli only from secure origins and localhost.
var codings = []struct{ name, suffix string }{{"br", ".br"}, {"gzip", ".gz"}, {"", ""}}

// Secure adds the headers that every response of the demo carries.
func Secure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

// New serves the directory web of dist: index.html at /, other pages at their names without ".html", and all
// else, whose names hold a hash of their content, under /assets/.
func New(dist fs.FS) (http.Handler, error) {
	entries, err := fs.ReadDir(dist, "web")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for _, entry := range entries {
		name := entry.Name()
		route, caching := "/assets/"+name, "public, max-age=31536000, immutable"
		switch path.Ext(name) {
		case ".br", ".gz":
			continue
		case ".html":
			route, caching = "/"+strings.Replace(strings.TrimSuffix(name, ".html"), "index", "{$}", 1), "no-cache"
		}
		served := file{contentType: mime.TypeByExtension(path.Ext(name)), caching: caching}
		for _, coding := range codings {
			body, err := fs.ReadFile(dist, "web/"+name+coding.suffix)
			if err != nil {
				return nil, err
			}
			served.forms = append(served.forms, form{coding.name, fmt.Sprintf(`"%.8x"`, sha256.Sum256(body)), body})
		}
		mux.Handle("GET "+route, served)
	}
	return mux, nil
}

type file struct {
	contentType, caching string
	forms                []form
}

type form struct {
	coding, etag string
	body         []byte
}

func (f file) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Type", f.contentType)
	h.Set("Cache-Control", f.caching)
	h.Add("Vary", "Accept-Encoding")
	for _, form := range f.forms {
		if form.coding != "" {
			if !accepts(r, form.coding) {
				continue
			}
			h.Set("Content-Encoding", form.coding)
		}
		h.Set("ETag", form.etag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(form.body))
		return
	}
}

func accepts(r *http.Request, coding string) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if name, params, _ := mime.ParseMediaType(offer); name == coding {
			weight, err := strconv.ParseFloat(params["q"], 64)
			return err != nil || weight > 0
		}
	}
	return false
}
