VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
HOST = $(shell rustc -vV | sed -n 's/^host: //p')
TARGET := $(or $(CARGO_TARGET_DIR),target)
RELEASE = RUSTFLAGS='-C target-feature=+crt-static' cargo build --workspace --profile dist --locked --target $(HOST)
SIDECAR = $(TARGET)/$(HOST)/dist/outrigger-sidecar
FASTMCP := $(TARGET)/fastmcp
REAL_SERVERS := $(or $(OUTRIGGER_REAL_SERVERS),/var/tmp/outrigger-real-servers)
PROGRAMS := outrigger outrigger-operator outrigger-examples
CLUSTER := tests/cluster/local-cluster
NODE_MODULES := cli/ui/node_modules/.package-lock.json
REGISTRY ?= localhost
# The archives that the local cluster runs. `make images cluster-up IMAGES=dist` runs the release ones.
IMAGES ?= $(TARGET)/images

.PHONY: help demo demo-local build test test-local test-cluster clippy lint generate images debug-images \
	cluster-up cluster-down bench-cluster test-interop test-console console

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "  %-14s %s\n", $$1, $$2}'

demo: ## Run the shop, the helpdesk and a gateway on a local Kubernetes cluster
	@scripts/demo

demo-local: ## Run the shop example with no cluster
	@scripts/demo-local

# With --examples, dependencies get the features that they have in tests, so the two builds share everything.
build:
	cargo build --workspace --locked --bins --examples

test: test-local test-console test-interop test-cluster ## Run every test

test-local: ## Run the tests that need no cluster
	cargo test --workspace --locked
	$(if $(OUTRIGGER_OPENAPI_CORPUS),cargo test --workspace --locked --test e2e openapi::corpus -- --ignored)
	$(if $(OUTRIGGER_JSON_SCHEMA_SUITE),cargo test --workspace --locked --lib official_suite -- --ignored)

test-console: build $(NODE_MODULES) ## Run the console's tests in Chromium
	OUTRIGGER_BIN=$(abspath $(TARGET))/debug/outrigger npm --prefix cli/ui test

test-interop: build ## Run the MCP conformance suite and the official clients
	tests/tools/install-real-servers
	tests/interop/run

test-cluster: $(NODE_MODULES) ## Run the cluster tests on a fresh cluster; TESTS=name picks some
	@scripts/test-cluster $(TESTS)

# It has a folder of its own, so that it can run beside the tests.
clippy:
	cargo clippy --workspace --all-targets --all-features --locked --target-dir $(TARGET)/clippy -- -D warnings

lint: clippy $(NODE_MODULES) ## Check formatting, and lint the code and the scripts
	npm --prefix cli/ui run lint
	$(MAKE) console && git diff --exit-code --stat cli/ui/dist
	cargo fmt --all --check
	cargo deny --locked --log-level error check bans licenses sources
	cargo machete
	ruff check . && ruff format --check .
	mypy --strict --cache-dir $(TARGET)/mypy bench
	shellcheck $$(git grep -lE '^#!/usr/bin/env (ba)?sh' -- ':!*.md')

$(NODE_MODULES): cli/ui/package-lock.json
	npm --prefix cli/ui ci --no-audit --no-fund

# The result is committed, so that `cargo install` needs no Node.
console: $(NODE_MODULES) ## Rebuild the console's page in cli/ui/dist
	npm --prefix cli/ui run build

generate: ## Rewrite the CRDs, the JSON Schema and docs/reference.md from crds/src
	GENERATE=1 cargo test --workspace --lib generated

images: ## Build small static images as archives in dist/
	$(RELEASE) --bin outrigger-sidecar --bin outrigger-operator --bin outrigger-examples
	$(call archives,$(TARGET)/$(HOST)/dist,dist)

debug-images: build
	$(call archives,$(TARGET)/debug,$(TARGET)/images)

cluster-up: $(if $(filter $(TARGET)/images,$(IMAGES)),debug-images) ## Start a local cluster with the images and the chart
	$(CLUSTER) install
	$(CLUSTER) up
	$(CLUSTER) load $(PROGRAMS:%=$(IMAGES)/%.tar)
	$(CLUSTER) run helm install outrigger charts/outrigger --namespace outrigger --create-namespace --wait

cluster-down: ## Remove the local cluster
	$(CLUSTER) down

.PHONY: bench bench-people bench-writes bench-tokens bench-programs
bench: bench-programs ## Measure a call's cost beside nginx and FastMCP, and ENVOY and TOOLBOX if set; needs nginx and wrk
	python3 -u bench/compare.py $(SIDECAR) --python $(FASTMCP)/bin/python $(ENVOY:%=--envoy %) $(TOOLBOX:%=--toolbox %)
	python3 -u bench/formats.py $(SIDECAR)

bench-tokens: bench-programs ## Count the bytes that a model reads for everyday tasks in Gitea, beside FastMCP's code mode
	tests/tools/install-real-servers
	$(FASTMCP)/bin/python -u bench/tokens.py $(SIDECAR) --gitea $(REAL_SERVERS)/bin/gitea

bench-people: ## Measure a signed-in call beside one with an API key, and a gateway with 10,000 accounts
	$(RELEASE) --bin outrigger-sidecar
	tests/tools/install-real-servers
	python3 -u bench/people.py $(SIDECAR) --valkey $(REAL_SERVERS)/bin/valkey-server

bench-writes: ## Measure what the guard against repeats adds to a write
	$(RELEASE) --bin outrigger-sidecar
	tests/tools/install-real-servers
	python3 -u bench/writes.py $(SIDECAR) --valkey $(REAL_SERVERS)/bin/valkey-server

bench-programs:
	$(RELEASE) --bin outrigger-sidecar
	python3 -m venv $(FASTMCP) && $(FASTMCP)/bin/pip install -q 'fastmcp[code-mode]==4.2.10'

bench-cluster: images ## Time live changes and 1,000 connections on a fresh cluster
	$(MAKE) cluster-up IMAGES=dist
	$(CLUSTER) run python3 -u bench/cluster.py $(PARTS); status=$$?; $(CLUSTER) down; exit $$status

# Packs each program in the directory $(1) into an archive in $(2). The image's `outrigger` is the sidecar alone.
archives = for name in $(PROGRAMS); do \
	program=$$name; [ $$name != outrigger ] || program=outrigger-sidecar; \
	scripts/image $(1)/$$program $(2)/$$name.tar $(REGISTRY)/$$name:$(VERSION) localhost/$$name:local || exit; done
