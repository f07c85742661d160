package browser

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
)

// Root returns the repository's root.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

const blankPage = `<!doctype html><html lang="en"><meta charset="utf-8"><title>Flyball</title>
<link rel="icon" href="data:,">
<script type="importmap">{"imports":{"flyball":"/dist/index.js","flyball/devtools":"/dist/devtools.js"}}</script>
<body></body></html>`

// Site returns a mux that serves the built package under /dist/ and, at /, a blank page in which
// import("flyball") finds it. Add an API's routes to it. It fails if the package is not built.
func Site() (*http.ServeMux, error) {
	dist := filepath.Join(Root(), "js", "dist")
	if _, err := os.Stat(filepath.Join(dist, "index.js")); err != nil {
		return nil, fmt.Errorf("the package is not built; run `make js`: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("/dist/", http.StripPrefix("/dist/", http.FileServer(http.Dir(dist))))
	mux.HandleFunc("/{$}", Blank)
	return mux, nil
}

// Blank serves the page that [Site] has at /.
func Blank(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	io.WriteString(w, blankPage)
}
