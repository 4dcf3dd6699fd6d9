PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The engine that the benchmark compares with needs Python 3.12 or later.
BENCH_PYTHON ?= python3.12
BENCH_VENV ?= .venv-bench

.PHONY: demo test lint bench live stress cassettes

demo: $(VENV)/.base
	$(BIN)/fpf demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(BENCH_VENV)/.ready
	$(BENCH_VENV)/bin/python -m benchmarks

live: $(VENV)/.dev
	$(BIN)/python -m benchmarks.live $(ARGS)

stress: $(VENV)/.dev
	$(BIN)/python -m benchmarks.stress $(ARGS)

cassettes: $(VENV)/.dev
	$(BIN)/python -m tests.recorded.record $(ARGS)

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(BENCH_VENV)/.ready: pyproject.toml
	$(BENCH_PYTHON) -m venv $(BENCH_VENV)
	$(BENCH_VENV)/bin/pip install --quiet --editable '.[langchain,tiktoken]' fpf-thinking-map matplotlib
	touch $@
