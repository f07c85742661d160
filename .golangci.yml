version: "2"
run:
  allow-parallel-runners: true
  build-tags: [all]
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, testifylint, unconvert, usestdlibvars]
  settings:
    misspell:
      mode: restricted
  exclusions:
    presets: [std-error-handling]
    rules:
      # The linter does not know that go:wasmexport uses a function.
      - { path: ^wasm/main\.go$, linters: [unused] }
      # The core cannot afford to import net/http.
      - { path: ^wasm/, linters: [usestdlibvars] }
formatters:
  enable: [gofmt]
