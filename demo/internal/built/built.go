// Package built embeds what demo/build.mjs made: the pages and the city index.
package built

import (
	"embed"
	"errors"
	"io/fs"
)

// The pattern also matches this file, so the package compiles before dist exists.
//
//go:embed *
var files embed.FS

// Dist returns the build's output.
func Dist() (fs.FS, error) {
	if _, err := fs.Stat(files, "dist"); err != nil {
		return nil, errors.New("this program was compiled without its pages and cities: run make build")
	}
	return fs.Sub(files, "dist")
}
