VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
HOST = $(shell rustc -vV | sed -n 's/^host: //p')
TARGET := $(or $(CARGO_TARGET_DIR),target)
RELEASE = RUSTFLAGS='-C target-feature=+crt-static' cargo build --workspace --release --locked --target $(HOST)
PROGRAMS := outrigger outrigger-operator outrigger-examples
CLUSTER := tests/cluster/local-cluster
REGISTRY ?= localhost
# The archives that the local cluster runs. `make images cluster-up IMAGES=dist` runs the release ones.
IMAGES ?= $(TARGET)/images

.PHONY: help demo demo-local build test test-local test-cluster lint generate images debug-images \
	cluster-up cluster-down bench-cluster test-interop

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "  %-14s %s\n", $$1, $$2}'

demo: ## Run the shop example on a local Kubernetes cluster
	@scripts/demo

demo-local: ## Run the shop example with no cluster
	@scripts/demo-local

build:
	cargo build --workspace --locked

test: test-local test-interop test-cluster ## Run every test

test-local: ## Run the tests that need no cluster
	cargo test --workspace --locked

test-interop: build ## Run the MCP conformance suite and the official clients
	tests/interop/run

test-cluster: ## Run the cluster tests on a fresh cluster; TESTS=name picks some
	@scripts/test-cluster $(TESTS)

lint: ## Check formatting, and lint the code and the scripts
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --all-features --locked -- -D warnings
	cargo deny --locked --log-level error check bans licenses sources
	ruff check . && ruff format --check .
	mypy --strict --cache-dir $(TARGET)/mypy bench
	shellcheck $$(git grep -lE '^#!/usr/bin/env (ba)?sh' -- ':!*.md')

generate: ## Rewrite the CRD and docs/reference.md from crds/src
	GENERATE=1 cargo test --workspace --lib generated

images: ## Build small static images as archives in dist/
	$(RELEASE)
	$(call archives,$(TARGET)/$(HOST)/release,dist)

debug-images: build
	$(call archives,$(TARGET)/debug,$(TARGET)/images)

cluster-up: $(if $(filter $(TARGET)/images,$(IMAGES)),debug-images) ## Start a local cluster with the images and the chart
	$(CLUSTER) install
	$(CLUSTER) up
	$(CLUSTER) load $(PROGRAMS:%=$(IMAGES)/%.tar)
	$(CLUSTER) run helm install outrigger charts/outrigger --namespace outrigger --create-namespace --wait

cluster-down: ## Remove the local cluster
	$(CLUSTER) down

.PHONY: bench
bench: ## Measure a call's cost beside nginx and FastMCP; needs nginx and wrk
	$(RELEASE) --bin outrigger
	python3 -m venv $(TARGET)/fastmcp && $(TARGET)/fastmcp/bin/pip install -q fastmcp==4.2.10
	python3 -u bench/compare.py $(TARGET)/$(HOST)/release/outrigger --python $(TARGET)/fastmcp/bin/python

bench-cluster: images ## Time live changes and 1,000 connections on a fresh cluster
	$(MAKE) cluster-up IMAGES=dist
	$(CLUSTER) run python3 -u bench/cluster.py $(PARTS); status=$$?; $(CLUSTER) down; exit $$status

# Packs each program in the directory $(1) into an archive in $(2).
archives = for name in $(PROGRAMS); do \
	scripts/image $(1)/$$name $(2)/$$name.tar $(REGISTRY)/$$name:$(VERSION) localhost/$$name:local || exit; done
