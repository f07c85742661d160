package browser

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing/fstest"
	"time"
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

// Dist returns the built package's files as they were when first asked for, so that a build during a run
// cannot pair one version's shim with another's core.
var Dist = sync.OnceValues(func() (fstest.MapFS, error) {
	built, files := os.DirFS(filepath.Join(Root(), "js", "dist")), fstest.MapFS{}
	err := fs.WalkDir(built, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = &fstest.MapFile{ModTime: time.Now()}
			files[path].Data, err = fs.ReadFile(built, path)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the package is not built; run `make js`: %w", err)
	}
	return files, nil
})

// Site returns a mux that serves the built package under /dist/ and, at /, a blank page in which
// import("flyball") finds it. Add an API's routes to it. It fails if the package is not built.
func Site() (*http.ServeMux, error) {
	dist, err := Dist()
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/dist/", http.StripPrefix("/dist/", http.FileServerFS(dist)))
	mux.HandleFunc("/{$}", Blank)
	return mux, nil
}

// Blank serves the page that [Site] has at /.
func Blank(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, blankPage)
}
