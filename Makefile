VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
STAMP := -X agentgen/internal/shared/version.stamp=$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# hack/install-tools.sh puts conda-forge's programs here.
export AGENTGEN_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/agentgen-dev/conda
WITH_TOOLS := PATH="$$PATH:$(AGENTGEN_TOOLS)/bin"

.PHONY: build node test test-lab test-lab-all lint demo bench dist clean

build: node
	CGO_ENABLED=0 go build -tags embednode -ldflags '-s -w $(STAMP)' -o bin/ ./cmd/agentgen

node:
	CGO_ENABLED=0 go run -ldflags '$(STAMP)' ./hack/embednode

# Needs only Go.
test:
	go test -timeout 30m ./...

# One package at a time, so that guests do not starve each other. -short keeps CI under 30 minutes on two cores.
# The timeout is for each package: all the boot tests take about an hour on a slow machine.
# BASE_ISO names a CoreOS live ISO on which to run every boot test that applies, and nothing else.
ifdef BASE_ISO
test-lab test-lab-all:
	@test -f "$$BASE_ISO" || { echo "BASE_ISO: there is no file $$BASE_ISO" >&2; exit 1; }
	AGENTGEN_TEST_BASE_ISO="$$(realpath "$$BASE_ISO")" AGENTGEN_TEST_PATIENCE="$${AGENTGEN_TEST_PATIENCE:-30m}" \
		$(WITH_TOOLS) go test -tags lab -run '^TestLab' -v -count 1 -timeout 12h ./test/boot
else
test-lab: LAB_FLAGS := -short
test-lab test-lab-all: node_modules
	go test -race -timeout 30m ./internal/shared/api ./internal/node ./internal/node/state ./internal/node/server ./internal/node/backend/... ./pkg/asset
	$(WITH_TOOLS) go test $(LAB_FLAGS) -tags lab -run '^TestLab' -p 1 -count 1 -timeout 3h $$(git grep -l '^func TestLab' -- '*_test.go' | xargs -n1 dirname | sort -u | sed 's|^|./|')
endif

lint: node_modules
	go mod tidy -diff
	go vet -tags lab ./...
	$(WITH_TOOLS) golangci-lint run
	git grep -lE '^#!.*[/ ](ba)?sh$$' | grep -vE '\.(go|md|txtar)$$' | xargs shellcheck -x
	npx --no-install tsc --checkJs

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	touch $@

demo:
	hack/demo.sh

bench: build
	go test -run '^$$' -bench . -timeout 30m ./...

dist: node
	go run ./hack/dist -version '$(VERSION)' -out dist $(PLATFORMS)

clean:
	rm -rf bin dist internal/media/nodebin/embedded
