PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints requirements.lock

.PHONY: demo test lint services servers lock

demo: .venv/installed
	$(BIN)/lake demo
	@echo "First put lake on your path: . $(BIN)/activate"

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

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

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev,spark]'
	@touch $@
