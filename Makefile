# Go and make are all that build, run, test, install and dist need.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PREFIX ?= /usr/local
WEIR_SOAK ?= 30m
SOAK_TIMEOUT ?= 90m
# Extra arguments for go test and weir-bench, such as TESTFLAGS=-race or BENCHFLAGS=-quick.
TESTFLAGS ?=
BENCHFLAGS ?=

BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build run test soak bench lint install clean

build:
	$(BUILD) -o bin/weir ./cmd/weir

run: build
	bin/weir demo

test:
	go test $(TESTFLAGS) ./...

soak:
	WEIR_SOAK=$(WEIR_SOAK) go test ./cmd/weir -run Soak -v -count=1 -timeout $(SOAK_TIMEOUT)

bench: build
	$(BUILD) -o bin/weir-bench ./cmd/weir-bench
	bin/weir-bench -weir bin/weir $(BENCHFLAGS)

lint:
	golangci-lint run ./...

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/weir '$(DESTDIR)$(PREFIX)/bin/weir'

clean:
	rm -rf bin dist
