# No target deletes ./data: it can hold the only state of real cloud resources.

PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
CLI_MODULE := .ci/tools/pulumi
CLI_VERSION := $(shell awk '$$1 == "github.com/pulumi/pulumi/pkg/v3" { print $$2 }' $(CLI_MODULE)/go.mod)

# Every target compiles with the same flags, so that they share one build cache.
# The memory limit and the flags on the gcp SDK keep its largest package within an 8 GB machine.
export CGO_ENABLED := 0
export GOMEMLIMIT ?= 3GiB
export GOFLAGS := $(shell go env GOFLAGS) '-gcflags=github.com/pulumi/pulumi-gcp/...=-l -dwarf=false'

.PHONY: build run test race lint bench test-gcp install clean bin/stackyard

build: bin/pulumi bin/stackyard

bin/stackyard:
	go build -ldflags '-s -w -X stackyard/cmd.version=$(VERSION)' -o $@ ./cmd/stackyard

ifdef PULUMI
.PHONY: bin/pulumi
bin/pulumi:
	@test -x '$(PULUMI)' || { echo 'PULUMI=$(PULUMI) is not an executable file; give the path of a Pulumi CLI' >&2; exit 1; }
	@mkdir -p bin
	test '$(PULUMI)' -ef $@ || ln -sf "$$(cd "$$(dirname '$(PULUMI)')" && pwd)/$$(basename '$(PULUMI)')" $@
else
# A link that PULUMI= has made stays.
bin/pulumi: $(shell test -L bin/pulumi || echo $(CLI_MODULE)/go.mod)
	@echo 'Building the Pulumi CLI $(CLI_VERSION), which takes minutes the first time. To use your own: make PULUMI=/path/to/pulumi'
	@rm -f $@
	go -C $(CLI_MODULE) build -ldflags '-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(CLI_VERSION)' \
		-o '$(CURDIR)/$@' github.com/pulumi/pulumi/pkg/v3/cmd/pulumi
endif

run: build
	@exec bin/stackyard serve $(ARGS)

# Suites whose server or tool is absent are skipped; .ci/skips lists them.
# One package at a time, since each of the large ones keeps every core busy with Pulumi.
test: build
	@.ci/skips
	go test -count 1 -p 1 -parallel 4 -timeout 40m ./...

# It needs a C compiler. The service that most end-to-end tests start is the test binary itself, so it is checked too.
race: build
	CGO_ENABLED=1 go test -race -count 1 -timeout 60m ./config/... ./programs $$(go list ./stacks/... | grep -v -e conformance -e bench) $(ARGS)

# The analysers hold the gcp SDK's syntax in memory. Under the compiler's limit they would only collect garbage.
lint:
	GOMEMLIMIT=off go vet ./...
	GOMEMLIMIT=off golangci-lint run

bench: build
	go run ./stacks/internal/bench $(ARGS)

test-gcp: build
	@test -n '$(PROJECT)' || { echo 'This makes real resources and costs money. Name the project: make test-gcp PROJECT=my-project' >&2; exit 1; }
	STACKYARD_TEST_GCP_PROJECT='$(PROJECT)' go test ./programs/catalog -run TestOnGoogleCloud -count 1 -timeout 2h -v

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/stackyard bin/pulumi '$(DESTDIR)$(PREFIX)/bin'

clean:
	rm -rf bin
