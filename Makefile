GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
WORKFLOWCHECK := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0

SEEDS     ?= 20
STORE     ?= sqlite
SCALE     ?= 1
FUZZTIME  ?= 3m

.PHONY: demo build test test-slow test-race lint soak bench fuzz histories dist image snapshot release

# The demo and the tests install the Temporal CLI themselves if it is missing.
demo: build
	bin/nodefall demo

build:
	go build -o bin/nodefall ./cmd/nodefall

test:
	go test -timeout 20m ./...

# The tests that only the slow tag adds: faults, the upgrade, one seed of the soak, Kubernetes, Terraform and Helm.
SLOW_FILES = $(shell grep -rl --include='*_test.go' '^//go:build slow' .)
test-slow:
	go test -tags slow -timeout 45m -p 1 $(sort $(dir $(SLOW_FILES))) \
		-run "^($$(sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(SLOW_FILES) | paste -sd '|' -))$$"

# The packages that share memory between goroutines. Under ./tests, the binary is built with the detector too.
RACE_PACKAGES = ./workflows ./tests ./cmd/... ./internal/app/subprocess ./internal/cli/doctor ./internal/core/episode ./internal/dev/... \
	./internal/ingest/... ./internal/notify/slack ./internal/source/... ./internal/store/...
test-race:
	go test -race -timeout 45m -p 1 $(RACE_PACKAGES)
	go test -race -tags slow -timeout 20m -run '^TestWatchTellsEachCause$$' ./tests

lint:
	go run $(GOLANGCI_LINT) run ./...
	go vet -tags slow ./...
	go run $(WORKFLOWCHECK) -test=false ./workflows/...

soak:
	go test -tags slow -timeout 0 -count 1 -parallel 4 -v -run '^TestSoak$$' ./tests -soak.emulator -soak.seeds $(SEEDS) -soak.store $(STORE)

bench:
	go test -tags slow -timeout 0 -run '^$$' -bench . -benchtime 1x ./tests -scale $(SCALE)
	go test -tags slow -timeout 0 -run '^$$' -bench . -benchtime 1x -p 1 ./workflows ./internal/check ./tests/deploy

fuzz:
	for target in FuzzGKELog FuzzAuditLog FuzzSnapshot; do go test -run '^$$' -fuzz $$target -fuzztime $(FUZZTIME) ./tests/fuzz || exit; done
	go test -run '^$$' -fuzz FuzzRead -fuzztime $(FUZZTIME) ./internal/source/logfile

# Histories of a released version must keep replaying: record a changed workflow into a new folder.
histories:
	@test -n "$(HISTORIES)" || { echo "Name a new folder: make histories HISTORIES=NAME" >&2; exit 2; }
	@test ! -e "tests/testdata/histories/$(HISTORIES)" || { echo "tests/testdata/histories/$(HISTORIES) exists, and is never recorded over: choose a new name" >&2; exit 2; }
	go test -count 1 -tags slow -run '^(TestStories|TestTwoWorkersAndTwoRunsPostOneReport)$$' ./tests -record "$(HISTORIES)"

# docs/releasing.md has these targets and their variables.
RELEASE_TOOL = go run ./internal/dev/release --version "$$VERSION" --platforms "$$PLATFORMS" --output "$${DIST:-dist}"

dist:
	$(RELEASE_TOOL) archives

image:
	$(RELEASE_TOOL) image --push "$$IMAGE"

snapshot:
	$(RELEASE_TOOL) snapshot --registry "$${REGISTRY:-ghcr.io/nodefall}"

release:
	@test -n "$$REGISTRY" || { echo "Name where the image and the chart go: make release REGISTRY=ghcr.io/OWNER" >&2; exit 2; }
	$(RELEASE_TOOL) publish --registry "$$REGISTRY"
