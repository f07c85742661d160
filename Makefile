# Every target does its own set-up, given Go, Node and make.

ADDR ?= 127.0.0.1:8080
LINT_VERSION := v2.15.0
LINT := $(CURDIR)/.tools/golangci-lint

.PHONY: js build demo

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

js: node_modules/.package-lock.json
	node js/build.mjs

build: js
	node demo/build.mjs
	go build -o bin/flyball-demo ./demo

demo: build
	bin/flyball-demo --addr $(ADDR) --data data
