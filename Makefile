# Needs only Python 3.11+ and make. Everything else is fetched on first use.

PYTHON ?= python3
KAFKA_PORT ?= 9092
OPENSEARCH_PORT ?= 9200
# For pytest, as in: make test ARGS="tests/store -k forget"
ARGS ?= -n 2

# Tests start many processes, and each would compile every library again.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
# The uv on PATH, if it is new enough to install dependency groups.
UV := $(shell uv pip install --help 2>/dev/null | grep -q -e --group && echo uv || echo .tools/bin/uv)
NEEDS_UV := $(filter .tools/%,$(UV))
# `pip install` only adds: whatever else is in the environment stays.
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraints constraints.txt

.PHONY: help demo quick test lint up down constraints
.NOTPARALLEL:

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: .venv/.runtime | $(BIN)/backscroll ## Ingest a sample conversation and ask it questions
	@$(BIN)/backscroll demo

quick: .venv/.dev | $(BIN)/backscroll ## Run the tests that need no server, but for the slowest few
	$(BIN)/pytest -rsfE -m "not servers and not slow" $(ARGS)

test: .venv/.dev | $(BIN)/backscroll ## Run every test, starting the servers they need
	$(BIN)/pytest -rsfE $(ARGS)

lint: .venv/.dev | $(BIN)/backscroll ## Check style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy streams infra
	$(BIN)/lint-imports

up: .venv/.stack ## Start Kafka and OpenSearch without Docker, and print the settings to export
	@$(BIN)/python -m infra.stack up --kafka-port $(KAFKA_PORT) --opensearch-port $(OPENSEARCH_PORT)

down: .venv/.stack ## Stop them, keeping their data
	@$(BIN)/python -m infra.stack down

constraints: | $(NEEDS_UV) ## Pin new dependencies in constraints.txt; UPGRADE=1 moves every pin
	$(UV) pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make constraints" $(if $(UPGRADE),--upgrade) -o constraints.txt

# Each of these files records when its packages were last installed.
packages.runtime := --requirements pyproject.toml
packages.stack := --group stack
packages.dev := --requirements pyproject.toml --all-extras --group dev

.venv/.runtime .venv/.stack .venv/.dev: pyproject.toml constraints.txt | $(BIN)/python $(NEEDS_UV)
	@echo "Installing dependencies into .venv" >&2
	@$(INSTALL) $(packages$(@F))
	@touch $@

$(BIN)/backscroll: | $(BIN)/python $(NEEDS_UV)
	@$(INSTALL) --no-deps --editable .

$(BIN)/python: | $(NEEDS_UV)
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11+ is needed: make PYTHON=python3.12 ...")'
	@$(UV) venv --quiet --allow-existing --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')" .venv

# Some systems ship Python with pip but not venv, and others the reverse.
.tools/bin/uv:
	@echo "Fetching uv into .tools" >&2
	@if $(PYTHON) -m pip --version >/dev/null 2>&1; \
	then $(PYTHON) -m pip install --quiet --constraint constraints.txt --target .tools uv; \
	else $(PYTHON) -m venv .tools >&2 && .tools/bin/pip install --quiet --constraint constraints.txt uv; fi
