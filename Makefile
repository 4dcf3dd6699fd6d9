PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The engine that the benchmark compares with needs Python 3.12. Without that, it is left out.
BENCH_PYTHON ?= $(shell python3.12 -V >/dev/null 2>&1 && echo python3.12 || echo $(PYTHON))
BENCH_VENV ?= .venv-bench
FLOOR_VENV ?= .venv-floor
# The oldest LangGraph and LangChain that pyproject.toml allows.
FLOOR = $(shell grep -oE '"lang(graph|chain)>=[0-9.]+' pyproject.toml | tr -d '"' | tr '>' '=')
FLOOR_TESTS := $(addprefix tests/plugin/test_,promise.py record.py formats.py internals.py)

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
	$(call install,$(VENV)) matplotlib
	$(BIN)/python -m benchmarks.live $(ARGS)

stress: $(VENV)/.dev
	$(BIN)/python -m benchmarks.stress $(ARGS)
	$(BIN)/python -m tests.simulation $(SIMULATION_ARGS)

cassettes: $(VENV)/.dev
	$(BIN)/python -m tests.recorded.record $(ARGS)

# $(call install,VENV) installs into that environment with its own uv, which is far quicker than pip.
install = $(1)/bin/uv pip install --quiet --python $(1)

$(VENV)/bin/uv $(FLOOR_VENV)/bin/uv $(BENCH_VENV)/bin/uv: %/bin/uv:
	$(if $(filter $(BENCH_VENV),$*),$(BENCH_PYTHON),$(PYTHON)) -m venv $*
	$*/bin/pip install --quiet uv

$(VENV)/.base: pyproject.toml | $(VENV)/bin/uv
	$(call install,$(VENV)) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/bin/uv
	$(call install,$(VENV)) --editable '.[dev]'
	touch $@

$(BENCH_VENV)/.ready: pyproject.toml | $(BENCH_VENV)/bin/uv
	$(call install,$(BENCH_VENV)) --editable '.[langchain,postgres,tiktoken]' \
		'fpf-thinking-map; python_version >= "3.12"' \
		langgraph-checkpoint-postgres langgraph-checkpoint-sqlite
	touch $@

$(FLOOR_VENV)/.ready: pyproject.toml | $(FLOOR_VENV)/bin/uv
	$(call install,$(FLOOR_VENV)) --editable '.[langchain,postgres]' $(FLOOR) \
		langgraph-checkpoint-postgres langgraph-checkpoint-sqlite pytest pytest-xdist
	touch $@
