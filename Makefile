PYTHON ?= python3
BIN := .venv/bin
SHARED ?= ../shared

.PHONY: run install dev test lint bench starter lock check-lock

run: install
	$(BIN)/nextclose serve

install: .venv/installed

dev: .venv/installed-dev

test: dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: dev .venv-peer/installed
	$(BIN)/python -m benchmarks.speed

starter: install
	$(BIN)/python scripts/train_starter.py $(foreach table,krx us krx_more us_more other,$(SHARED)/data/$(table).parquet)
	$(BIN)/python scripts/fit_updates.py $(SHARED)/data

# Versions that are locked already stay, unless pyproject.toml no longer allows them.
lock:
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -o requirements.lock
	printf '%s\n' keras tensorflow tensorflow-cpu | $(BIN)/uv pip compile pyproject.toml --excludes - --constraint requirements.lock \
		--python-platform linux --python-version 3.11 --no-header --no-annotate -o requirements-slim.lock

check-lock: dev
	$(BIN)/python scripts/platforms.py resolve

# The peer that make bench measures against. It brings PyTorch, so it has an environment of its own.
.venv-peer/installed: | .venv/installed-dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-peer
	$(BIN)/uv pip install --quiet --python .venv-peer/bin/python 'neuralforecast>=3.3,<4' pyarrow
	@touch $@

$(BIN)/python:
	@$(PYTHON) scripts/platforms.py
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	@$(BIN)/python scripts/platforms.py
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable .
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	@touch $@ .venv/installed
