package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/flyball/flyball/e2e/bench/internal/stage"
	"github.com/flyball/flyball/e2e/bench/report"
	"github.com/flyball/flyball/e2e/internal/browser"
)

// asset is something that a browser downloads.
type asset struct {
	make        func(context.Context) ([]byte, error)
	raw, brotli []byte
}

type assets struct{ shim, peers, module, runtime, flyballApp, peerApp asset }

func bundled(source string) asset {
	return asset{make: func(ctx context.Context) ([]byte, error) { return stage.Bundle(ctx, source) }}
}

func buildAssets(ctx context.Context) (*assets, error) {
	a := &assets{
		shim:       bundled(`export { createGovernor } from "../../js/dist/index.js";`),
		peers:      bundled(`export { default as a } from "ky"; export { default as b } from "p-queue"; export { default as c } from "lodash.debounce";`),
		flyballApp: bundled(`import "./load/flyball-app.js";`),
		peerApp:    bundled(`import "./load/peer-app.js";`),
		runtime:    asset{make: emptyReactor},
		module: asset{make: func(context.Context) ([]byte, error) {
			dist, err := browser.Dist()
			if err != nil {
				return nil, err
			}
			return dist.ReadFile("flyball.wasm")
		}},
	}
	var building errgroup.Group
	for _, one := range []*asset{&a.shim, &a.peers, &a.module, &a.runtime, &a.flyballApp, &a.peerApp} {
		building.Go(func() (err error) {
			if one.raw, err = one.make(ctx); err == nil {
				const compress = `process.stdout.write(zlib.brotliCompressSync(fs.readFileSync(0)))`
				one.brotli, err = stage.Pipe(exec.CommandContext(ctx, "node", "-e", compress), one.raw)
			}
			return err
		})
	}
	return a, building.Wait()
}

// emptyReactor builds a module that does nothing, as the core is built.
func emptyReactor(ctx context.Context) ([]byte, error) {
	dir, err := os.MkdirTemp("", "flyball-empty")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, "empty.wasm")
	const build = `import("./js/build-core.mjs").then(({ buildCore }) => buildCore("", ...process.argv.slice(1)))`
	cmd := exec.CommandContext(ctx, "node", "-e", build, output, "e2e/bench/load/testdata/empty/main.go")
	cmd.Dir = report.Root
	if _, err := stage.Pipe(cmd, nil); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

func sizes(r *report.Report, a *assets) {
	kb := func(bytes int) string { return fmt.Sprintf("%.1f", float64(bytes)/1000) }
	row := func(label string, one asset) []string { return []string{label, kb(len(one.raw)), kb(len(one.brotli))} }
	r.Text("Sizes are in KB of 1,000 bytes, with Brotli at level 11. Scripts are bundled and minified by esbuild, without the outbox, which loads on demand. " +
		"The runtime is a Go reactor with one empty export, built with the core's flags.")
	r.Table([]string{"Download", "Plain", "Brotli"}, [][]string{
		row("Flyball's JavaScript for `createGovernor`", a.shim),
		row("ky + p-queue + lodash.debounce", a.peers),
		row("`flyball.wasm`, loaded in the background", a.module),
		row("of which Go's runtime", a.runtime),
		{"of which Flyball and the library code it uses", kb(len(a.module.raw) - len(a.runtime.raw)), kb(len(a.module.brotli) - len(a.runtime.brotli))},
	})
	r.Target("JavaScript, Brotli", "at most 13.5 KB", kb(len(a.shim.brotli))+" KB", len(a.shim.brotli) <= 13_500)
	r.Target("Module, Brotli", "at most 420 KB", kb(len(a.module.brotli))+" KB", len(a.module.brotli) <= 420_000)
}
