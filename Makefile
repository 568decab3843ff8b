PKGS    ?= ./...
VERSION ?= $(shell packaging/version.sh)
ARCHES  ?= amd64 arm64
FORMATS ?= deb rpm
DIST    ?= dist
PEERS   ?= -out docs
FUZZTIME ?= 30s
TOOLS   := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hpt-agent/tools

export CGO_ENABLED := 0
# With one set of flags, the build, the tests and the linter share compiled packages.
export GOFLAGS += -trimpath
export PATH := $(TOOLS):$(PATH):/usr/sbin:/sbin

.PHONY: help build package quick test record race lint demo picture bench fuzz bench-peers tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-11s %s\n", $$1, $$2 }' Makefile

build: ## Build the static binary, bin/hpt-agent
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/hpt-agent ./cmd/hpt-agent

package: $(TOOLS)/nfpm ## Build the .deb and .rpm packages into dist/ (ARCHES=amd64 FORMATS=deb)
	packaging/build.sh '$(DIST)' '$(VERSION)' '$(ARCHES)' '$(FORMATS)'

quick: ## Run the tests that need no test host (PKGS=./source/...)
	go test -short -count=1 -vet=off -p 4 -parallel 4 $(PKGS)

test: ## Run every test that this machine allows, and name the rest (PKGS=./source/...)
	go run ./internal/testing/testhost/summary -count=1 -timeout=60m $(PKGS)

# Under CI, a test that this machine cannot run fails, so no recording is left out.
record: export CI := 1
record: ## Write the missing recordings of a release, for later ones to match (RELEASE=2.0.0)
	go test -count=1 -timeout=60m ./internal/testing/compat -record '$(or $(RELEASE),$(error set RELEASE))'
	go test -count=1 -run TestUpgradeGoesOn ./steps/internal/node -record '$(RELEASE)'

# The packages that start goroutines or share state between them.
CONCURRENT = $(sort ./converge/ ./hieradata/ $(dir $(shell grep -rlE '^\s*go |\.Go\b|sync\.(RW)?Mutex' \
	--include='*.go' --exclude='*_test.go' --exclude-dir=testing --exclude-dir='*test' --exclude-dir=cmd .)))

race: export CGO_ENABLED := 1
race: export GORACE := halt_on_error=1 atexit_sleep_ms=0
race: ## Run concurrent packages and the real daemon under the race detector; needs a C compiler
	go test -race -short -count=1 -vet=off $(CONCURRENT)
	go test -race -short -count=1 -vet=off -run 'Daemon|Sigterm|Watchdog' -skip TwentyDaemons ./cmd/hpt-agent

lint: $(TOOLS)/golangci-lint ## Lint code and tests (PKGS=./source/...)
	$(TOOLS)/golangci-lint run $(PKGS)

demo: build ## Show the agent at work in a temporary folder, and write a fleet's page to bin/fleet.html
	PATH="$(CURDIR)/bin:$$PATH" examples/demo.sh
	PATH="$(CURDIR)/bin:$$PATH" examples/demo-fleet.sh bin/fleet.html

picture: demo ## Take docs/fleet.png of the demo's page; needs chromium
	chromium --headless --no-sandbox --host-resolver-rules='MAP * ~NOTFOUND' --no-proxy-server --hide-scrollbars \
	  --user-data-dir=bin/chromium --window-size=1200,836 --screenshot=docs/fleet.png bin/fleet.html
	rm -rf bin/chromium

bench: ## Measure whole runs
	go test -run '^$$' -bench . -benchtime 5s -timeout 1h -p 1 ./cmd/hpt-agent ./steps/internal/node

fuzz: ## Fuzz each parser in turn (FUZZTIME=30s PKGS=./source/...)
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(PKGS)); do \
	  for target in $$(grep -shoE '^func Fuzz[A-Za-z0-9]+' "$$dir"/*_test.go | cut -c6-); do \
	    echo "== $$target in $$dir"; \
	    go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "$$dir"; \
	  done; \
	done

bench-peers: build ## Measure against CFEngine, Puppet and Ansible, into docs/peers.md (PEERS=-help)
	go run ./internal/testing/bench/peers $(PEERS)

tools: $(TOOLS)/golangci-lint $(TOOLS)/nfpm $(TOOLS)/versitygw ## Install the linter, the packager and the S3 server that tests use

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(TOOLS)/nfpm:
	GOBIN=$(TOOLS) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

$(TOOLS)/versitygw:
	GOBIN=$(TOOLS) go install github.com/versity/versitygw/cmd/versitygw@v1.8.0
