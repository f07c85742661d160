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
formatters:
  enable: [gofmt]
