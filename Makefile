PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check install

demo: install
	$(BIN)/semkb demo

test: install
	$(BIN)/pytest -q -n 2

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
