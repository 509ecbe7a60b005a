PYTHON ?= python3
BIN := .venv/bin
# The tests of one file share its servers, so they stay on one worker.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
export ORT_DISABLE_TELEMETRY := 1

.PHONY: run test test-slow lint reference bench

run: .venv/.running
	$(BIN)/facesim app $(ARGS)

test: .venv/.testing
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/.testing
	$(PYTEST) -m slow $(ARGS)

lint: .venv/.testing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/.testing
	$(BIN)/python -m scripts.write_reference

bench: .venv/.testing
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.running: pyproject.toml requirements.txt
	$(PYTHON) scripts/check_system.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt --editable .
	touch $@

.venv/.testing: .venv/.running requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps compreface-sdk==0.6.0
	touch $@
