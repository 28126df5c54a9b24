PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint constraints

demo: .venv/ready
	$(BIN)/berth demo

test: .venv/ready
	$(BIN)/pytest -n 3 --dist loadfile

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox,dev]'
	touch $@

# Pins whatever is installed in .venv.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt
