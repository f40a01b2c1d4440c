# Go and make are all that build, run, test, install and dist need.

VERSION ?= $(shell sh firmware-notes/packaging/version.sh)
PREFIX ?= /usr/local
WEIR_SOAK ?= 30m
SOAK_TIMEOUT ?= 90m
# Extra arguments for go test and weir-bench, such as TESTFLAGS=-race or BENCHFLAGS=-quick.
TESTFLAGS ?=
BENCHFLAGS ?=
# Where build puts the binary. GOARCH=arm64, or GOARCH=arm GOARM=7, cross-builds it.
OUT ?= bin/weir
# The profile that pgo makes. While it is there, it guides every build.
PROFILE = bin/weir.pgo

# These packages do little for each reading, and building them without inlining saves 0.9 MB.
COLD = archive/... crypto/tls crypto/x509 database/... net/http modernc.org/... go.etcd.io/... go.yaml.in/... \
	github.com/eclipse/... github.com/go-sql-driver/... github.com/gorilla/... github.com/mochi-mqtt/... \
	github.com/spf13/... github.com/VictoriaMetrics/... github.com/twmb/franz-go/pkg/kgo/... github.com/twmb/franz-go/pkg/kmsg \
	weir/cmd/weir weir/engine/strict weir/store/central weir/store/forward weir/store/rules weir/webui
# The vulnerability database. Without a network, file:// and the data/osv folder of the module golang.org/x/vulndb will do.
VULNDB ?= https://vuln.go.dev

# The page and webhooks do as well over HTTP/1.1, and HTTP/2 would take the binary over 20 MB.
TAGS = nethttpomithttp2
BUILD = CGO_ENABLED=0 go build -tags $(TAGS) $(COLD:%=-gcflags=%=-l) -pgo=$(or $(wildcard $(PROFILE)),off) -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build run test soak bench pgo lint vuln dist install clean

build:
	$(BUILD) -o '$(OUT)' ./cmd/weir

run: build
	'$(OUT)' demo

# go test shows why a test skipped only with -v.
test:
	@for program in mosquitto kcat mariadbd chromium qemu-aarch64; do \
		PATH="$$PATH:/usr/sbin" command -v $$program >/dev/null || echo "$$program is not installed: the tests that need it will skip"; \
	done
	go test $(TESTFLAGS) ./...

soak:
	go test ./engine/pattern -count=1 -timeout $(SOAK_TIMEOUT) -seeds 25000
	WEIR_SOAK=$(WEIR_SOAK) go test ./cmd/weir -run Soak -parallel 4 -v -count=1 -timeout $(SOAK_TIMEOUT)

bench: build
	$(BUILD) -o bin/weir-bench ./cmd/weir-bench
	bin/weir-bench -weir '$(OUT)' $(BENCHFLAGS)

pgo:
	rm -rf $(PROFILE) bin/profiles && mkdir -p bin/profiles
	$(MAKE) bench BENCHFLAGS="-runs 1 -profiles bin/profiles goal/kafka 'goal/replay-*' format/csv"
	go tool pprof -proto -output $(PROFILE) bin/profiles/*.prof
	$(MAKE) build

lint:
	golangci-lint run ./...

vuln:
	CGO_ENABLED=0 go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 -db '$(VULNDB)' -tags $(TAGS) ./cmd/weir

dist:
	sh firmware-notes/packaging/dist.sh '$(VERSION)'

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 '$(OUT)' '$(DESTDIR)$(PREFIX)/bin/weir'

clean:
	rm -rf bin dist
