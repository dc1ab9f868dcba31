SHELL := bash
.DEFAULT_GOAL := help

# The chart's appVersion is the one place that names the release.
VERSION := v$(shell sed -n 's/^appVersion: //p' charts/drover/Chart.yaml)
# A registry and path for the images, such as registry.example/drover.
REGISTRY ?=
OPERATOR_IMAGE ?= $(REGISTRY:%=%/)drover-operator:$(VERSION)
WORKER_IMAGE ?= $(REGISTRY:%=%/)drover-worker:$(VERSION)
PLATFORMS ?= linux/amd64,linux/arm64
# Packages for `test` and `lint`, and extra arguments for the target's program.
PKG ?= ./...
ARGS ?=

# Each set of build flags compiles the Kubernetes libraries anew, so everything
# but the race detector uses the Dockerfile's. Leaving out DWARF, and in tests
# the inlining of those libraries, makes the compiler faster.
export CGO_ENABLED := 0
BUILD_FLAGS := -trimpath -gcflags=all=-dwarf=false
export GOFLAGS := $(filter-out $(BUILD_FLAGS),$(shell go env GOFLAGS)) $(BUILD_FLAGS)
LDFLAGS := -s -w -X github.com/drover-queue/drover/internal/version.release=$(VERSION)

export TESTCLUSTER_TOOLS ?= /var/tmp/testcluster-tools
export KUBEBUILDER_ASSETS ?= $(TESTCLUSTER_TOOLS)/bin
export PATH := $(TESTCLUSTER_TOOLS)/bin:$(PATH)
TOOL := go tool -modfile=tools/go.mod

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^##@/ {print "\n" substr($$0, 5)} /^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

##@ Try

.PHONY: demo
demo: ## Watch a Queue scale, retry and return to zero; needs only Go
	go run ./examples/demo

.PHONY: build
build: ## Write the three programs to bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...
	ln -sf drover bin/kubectl-drover
	ln -sf drover bin/kubectl_complete-drover

##@ Check

.PHONY: test
test: test-deps ## Run the tests under the race detector, after getting the programs that they need
	RAPID_SEED=$${RAPID_SEED:-1} CGO_ENABLED=1 go test -race -vet=off -gcflags='k8s.io/...=-dwarf=false -l' \
		-exec 'env -u GOGC CGO_ENABLED=0' $(ARGS) $(PKG)

.PHONY: test-deps system-deps kubernetes-deps
test-deps: system-deps kubernetes-deps
system-deps kubernetes-deps:
	@hack/test-deps $(@:-deps=)

.PHONY: lint
lint: ## Run go vet, and golangci-lint with the import rules
	go vet $(PKG)
	$(TOOL) golangci-lint run $(PKG)

.PHONY: vulncheck
vulncheck: ## Look for known vulnerabilities in the code that the programs reach
	$(TOOL) govulncheck ./...

.PHONY: e2e
e2e: build kubernetes-deps ## Test real pods, on a private cluster (needs root) or on E2E_KUBECONFIG
	hack/e2e -test.run '^TestCluster$$' $(ARGS)

.PHONY: chaos
chaos: system-deps ## Run 1,000 combinations, 1,000,000 jobs under faults, mixed versions and mutants; ARGS='-seed 1001' varies it
	go test -tags chaos ./test/chaos -v -count 1 -timeout 1h -skip 'Scale|Soak' -combinations 1000 $(ARGS)

##@ Measure

.PHONY: bench
bench: system-deps ## Compare throughput and latency with Sidekiq, BullMQ and Graphile Worker
	hack/apt-install postgresql
	go run ./hack/bench $(ARGS)

.PHONY: bench-scale
bench-scale: system-deps ## Compare a backlog of 10 million jobs with one of 1 million, and bound a Queue's own memory
	go test -tags chaos ./test/chaos -v -count 1 -timeout 30m -run Scale $(ARGS)

.PHONY: soak
soak: system-deps ## Look for leaks in 20 minutes of work and faults
	go test -tags chaos ./test/chaos -v -count 1 -timeout 0 -run Soak $(ARGS)

.PHONY: simulate
simulate: ## Compare the autoscaler with a model of KEDA
	go run ./hack/simulate $(ARGS)

.PHONY: bench-operator
bench-operator: test-deps ## Measure the operator with 1,000 Queues
	go test ./internal/operator/controllers -run '^$$' -bench ThousandQueues -timeout 20m

.PHONY: e2e-measure
e2e-measure: build kubernetes-deps ## Time a burst and a release, try long, late and poisonous jobs, and upgrade from 0.1.0, on real pods
	E2E_RELEASED=e85c51f hack/e2e -test.run '^Test(Measure|Upgrade)' $(ARGS)

##@ Generate

GENERATED := api config/crd/bases config/rbac/role.yaml charts/drover/generated docs/api.md

.PHONY: generate
generate: ## Write deep copies, CRDs, RBAC, the chart's copies of them and the API reference
	$(TOOL) controller-gen object crd:allowDangerousTypes=true rbac:roleName=drover-operator \
		paths=./api/... paths=./internal/operator/... output:crd:dir=config/crd/bases output:rbac:dir=config/rbac
	$(TOOL) crd-ref-docs --source-path=api --config=tools/api-docs.yaml --renderer=markdown \
		--output-path=docs/api.md --log-level=error
	rm -rf charts/drover/generated
	mkdir charts/drover/generated
	cp -R config/crd/bases charts/drover/generated/crds
	cp config/rbac/*role.yaml charts/drover/generated/

.PHONY: check-generated
check-generated: ## Fail if generated files were out of date
	@sums() { find $(GENERATED) -type f -exec cksum {} + | sort -k 3; }; \
	before=$$(sums) && $(MAKE) --no-print-directory generate && \
	{ diff <(echo "$$before") <(sums) || { echo "These files were out of date: commit them as they are now." >&2; exit 1; }; }

##@ Ship

.PHONY: images
images: ## Build both images for this machine with Docker
	docker build --build-arg VERSION=$(VERSION) --target operator --tag $(OPERATOR_IMAGE) .
	docker build --build-arg VERSION=$(VERSION) --target worker --tag $(WORKER_IMAGE) .

.PHONY: push-images
push-images: ## Build both images for PLATFORMS and push them to REGISTRY
	docker buildx build --push --platform $(PLATFORMS) --build-arg VERSION=$(VERSION) --target operator --tag $(OPERATOR_IMAGE) .
	docker buildx build --push --platform $(PLATFORMS) --build-arg VERSION=$(VERSION) --target worker --tag $(WORKER_IMAGE) .

.PHONY: dist
dist: kubernetes-deps ## Write CLI archives, the packaged chart, the gem, install.yaml and checksums to dist/
	hack/dist '$(VERSION)' '$(LDFLAGS)' '$(OPERATOR_IMAGE)' '$(WORKER_IMAGE)'

.PHONY: clean
clean: ## Remove bin/ and dist/
	rm -rf bin dist
