# Every target does its own set-up, given Go, Node and make.

ADDR ?= 127.0.0.1:8080
# The benchmark parts to run: directories under e2e/bench.
PART ?= cost features scale load pages limits sweep apis streams durable hooks admission limiter sockets routes proxy visitors typists jobs search

LINT_VERSION := v2.15.0
LINT := $(CURDIR)/.tools/golangci-lint
LINT_STAMP := .tools/golangci-lint-$(LINT_VERSION)
NPM := node_modules/.package-lock.json

.PHONY: js build demo lint test test-all bench screenshot chromium redis clean
.NOTPARALLEL:

js: $(NPM)
	node js/build.mjs

build: js
	node demo/build.mjs
	go build -o bin/flyball-demo ./demo
	CGO_ENABLED=0 go build -o bin/flyball-proxy ./server/cmd/flyball-proxy

demo: build
	bin/flyball-demo --addr $(ADDR) --data data

lint: build $(LINT_STAMP)
	npx biome ci --error-on-warnings
	npx tsc
	npx tsc -p demo
	$(LINT) run ./...
	GOOS=wasip1 GOARCH=wasm $(LINT) run ./wasm
	cd e2e/bench && $(LINT) run ./...

# The core has no goroutines and the e2e packages only drive other programs, so the race detector would add only time.
test: chromium redis lint
	node --test js/test/*.test.js
	go test ./wasm/...
	go test -race ./server/... ./demo/...
	go test -count=1 -p 3 $(TAGS) ./e2e/...

# Adds the checks that need more programs or more time: Firefox and WebKit, long runs of random writes, the alert
# rules, more bundlers, Next.js, Nuxt and SvelteKit, Gin, gRPC and Connect,
# and the learner with each of its rules switched off.
test-all:
	.ci/need firefox-esr firefox-esr "$$FIREFOX"
	.ci/need webkit2gtk-driver WebKitWebDriver
	.ci/need xvfb xvfb-run
	.ci/need xauth xauth
	.ci/need dbus-x11 dbus-launch
	.ci/need prometheus promtool
	$(MAKE) test TAGS=-tags=all
	go test -count=1 ./e2e/outbox -browser firefox
	go test -count=1 ./e2e/outbox -browser webkit
	go test -count=1 ./e2e/writes -seed 100 -runs 10 -steps 200 -kill
	go test -count=1 -tags=all -timeout 20m ./server/metrics/... ./wasm/internal/limit
	cd e2e/frameworks && $(LINT) run ./... && go test -count=1 ./...

bench: chromium build e2e/bench/$(NPM)
	$(if $(filter limits proxy,$(PART)),.ci/need nginx-light nginx /usr/sbin/nginx)
	$(if $(filter proxy,$(PART)),.ci/need wrk wrk && $(MAKE) redis)
	$(if $(filter routes,$(PART)),.ci/need postgresql initdb $(wildcard /usr/lib/postgresql/*/bin/initdb))
	cd e2e/bench && for part in $(PART); do go run ./$$part -write || exit 1; done

screenshot: chromium build
	go run ./e2e/screenshot

chromium:
	@.ci/need chromium "$$CHROMIUM" chromium chromium-browser google-chrome

redis:
	@.ci/need redis-server redis-server

clean:
	rm -rf bin js/dist js/src/call/constants.ts .tools

$(NPM) e2e/bench/$(NPM): %$(NPM): %package-lock.json
	cd ./$* && npm ci --ignore-scripts --no-audit --no-fund

$(LINT_STAMP):
	GOBIN=$(CURDIR)/.tools go install -gcflags=all=-dwarf=false -ldflags="-s -w" github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	touch $@
