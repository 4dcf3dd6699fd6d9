PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The engine that the benchmark compares with needs Python 3.12 or later.
BENCH_PYTHON ?= python3.12
BENCH_VENV ?= .venv-bench
FLOOR_VENV ?= .venv-floor
# The oldest LangGraph and LangChain that pyproject.toml allows.
FLOOR = $(shell grep -oE '"lang(graph|chain)>=[0-9.]+' pyproject.toml | tr -d '"' | tr '>' '=')
FLOOR_TESTS := $(addprefix tests/plugin/test_,promise.py record.py formats.py langgraph.py)

.PHONY: demo test test-floor lint bench live stress cassettes

demo: $(VENV)/.base
	$(BIN)/fpf demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

test-floor: $(FLOOR_VENV)/.ready
	$(FLOOR_VENV)/bin/pytest --numprocesses=auto --maxprocesses=4 $(FLOOR_TESTS) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(BENCH_VENV)/.ready
	$(BENCH_VENV)/bin/python -m benchmarks $(ARGS)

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
	$(BENCH_VENV)/bin/pip install --quiet --editable '.[langchain,postgres,tiktoken]' \
		fpf-thinking-map langgraph-checkpoint-postgres matplotlib
	touch $@

$(FLOOR_VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(FLOOR_VENV)
	$(FLOOR_VENV)/bin/pip install --quiet --editable '.[langchain,postgres]' $(FLOOR) \
		langgraph-checkpoint-sqlite pytest pytest-xdist
	touch $@
