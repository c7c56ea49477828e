PYTHON ?= python3
BIN := .venv/bin
COMPILE := --compile-bytecode
INSTALL := $(BIN)/uv pip install --quiet $(COMPILE) --python $(BIN)/python --constraints requirements.lock
# More workers than two cores, since tests spend much of their time waiting for servers and sensors.
PYTEST := $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-slow test-all lint services servers lock platforms

demo: .venv/installed
	$(BIN)/lake demo
	@echo "First put lake on your path: . $(BIN)/activate"

test: .venv/installed-dev
	$(PYTEST) -m "not slow"

test-slow: .venv/installed-dev
	$(PYTEST) -m slow

test-all: .venv/installed-dev
	$(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

services: .venv/installed
	@$(BIN)/python -m lake_platform_tests.harness.servers

servers:
	micromamba create --yes --quiet --prefix ./.servers --channel conda-forge mongodb postgresql seaweedfs

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --extra spark --universal \
		--python-version 3.11 --no-header --no-annotate --output-file requirements.lock

# Wheels alone, but for watchdog, which has none for Python 3.14 on macOS.
platforms: $(BIN)/uv
	@for platform in x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin; do \
		for python in 3.11 3.12 3.13 3.14; do \
			MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile --quiet pyproject.toml --only-binary :all: \
				--no-binary watchdog --constraints requirements.lock \
				--python-platform $$platform --python-version $$python >/dev/null || exit 1; \
			echo "resolves for $$platform, Python $$python"; \
		done; \
	done

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev,spark]'
	@touch $@
