PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-quick test-live lint benchmark benchmark-commands benchmark-server lock

demo: $(READY)
	@$(BIN)/python examples/demo.py

test: $(READY)
	$(BIN)/python -m pytest -q -n auto --dist worksteal

test-quick: $(READY)
	$(BIN)/python -m pytest -q -n 2 --dist worksteal -m "not slow"

# Uses a real model and forge, which you name in TEST_LIVE_ variables. See docs/doctor.md.
test-live: $(READY)
	@$(BIN)/python -m tests.live

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PR_AGENT may name a Python 3.12 virtualenv that holds pr-agent.
benchmark: $(READY)
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.graph
	$(BIN)/python -m benchmarks.calls
	$(BIN)/python -m benchmarks.streaming
	$(BIN)/python -m benchmarks.rivals $(PR_AGENT)
	$(BIN)/python -m benchmarks.sandbox
	$(BIN)/python -m benchmarks.suites
	$(BIN)/python -m benchmarks.pages
	$(BIN)/python -m benchmarks.startup

# SMALL and LARGE each name a clone and a commit, as FOLDER@COMMIT.
benchmark-commands: $(READY)
	$(BIN)/python -m benchmarks.commands $(SMALL) $(LARGE)

# Needs Linux and PostgreSQL.
benchmark-server: $(READY)
	$(BIN)/python -m benchmarks.server

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements-dev.lock

$(READY): pyproject.toml requirements-dev.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "diffproof needs Python 3.11 or later; name one, as in: make PYTHON=python3.12")'
	@echo "Installing into .venv (a minute or two, once)."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --no-deps --requirement requirements-dev.lock
	@$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@
