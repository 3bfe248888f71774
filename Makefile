VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
STAMP := -X agentgen/internal/shared/version.stamp=$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

DEV_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/agentgen-dev
# hack/install-tools.sh puts conda-forge's programs here.
export AGENTGEN_TOOLS ?= $(DEV_CACHE)/conda
WITH_TOOLS := PATH="$$PATH:$(AGENTGEN_TOOLS)/bin"

.PHONY: build node test test-lab test-lab-all lint demo bench dist clean

build: node
	CGO_ENABLED=0 go build -tags embednode -ldflags '-s -w $(STAMP)' -o bin/ ./cmd/agentgen

node:
	CGO_ENABLED=0 go run -ldflags '$(STAMP)' ./hack/embednode

# Needs only Go.
test:
	go test -timeout 30m ./...

# The boot tests run alone, so that nothing starves their guests. Their timeout allows for all of them on a slow machine.
# To keep CI under 30 minutes on two cores, test-lab leaves out the long ones, and spares the race detector the tests
# that repeat one install for many inputs.
# BASE_ISO names a CoreOS live ISO on which to run every boot test that applies, and nothing else.
ifdef BASE_ISO
test-lab test-lab-all:
	@test -f "$$BASE_ISO" || { echo "BASE_ISO: there is no file $$BASE_ISO" >&2; exit 1; }
	AGENTGEN_TEST_BASE_ISO="$$(realpath "$$BASE_ISO")" AGENTGEN_TEST_PATIENCE="$${AGENTGEN_TEST_PATIENCE:-30m}" \
		$(WITH_TOOLS) go test -tags lab -run '^TestLab' -v -count 1 -timeout 12h ./test/boot
else
test-lab: BOOT_FLAGS := -short
test-lab: RACE_FLAGS := -skip '^Test(NoHistory|EveryGoodCase|EveryRelease|EveryDocumentedField|EachRequest)'
test-lab test-lab-all: node_modules
	go test -race $(RACE_FLAGS) -timeout 30m ./internal/shared/api ./internal/node ./internal/node/state ./internal/node/server ./internal/node/backend/... ./pkg/asset
	$(WITH_TOOLS) go test -tags lab -run '^TestLab' -p 2 -count 1 -timeout 1h $$(git grep -l '^func TestLab' -- '*_test.go' ':!test/boot' | xargs -n1 dirname | sort -u | sed 's|^|./|')
	$(WITH_TOOLS) go test $(BOOT_FLAGS) -tags lab -run '^TestLab' -count 1 -timeout 6h ./test/boot
endif

# golangci-lint caches findings with their absolute paths, and then looks for their nolint comments there.
# So checkouts cannot share a cache.
lint: export GOLANGCI_LINT_CACHE := $(DEV_CACHE)/lint$(CURDIR)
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
