PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench accuracy coefficients

demo: .venv/has-demo
	$(BIN)/python examples/demo.py

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q
	$(BIN)/python -m tests.other_cpus

bench: .venv/has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ARGS)

accuracy: .venv/has-test
	$(BIN)/python -m scripts.measure_accuracy $(ARGS)

coefficients: .venv/has-test
	$(BIN)/python -m scripts.generate_coefficients

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
