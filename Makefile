PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test check install servers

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

servers: .servers/bin/virtuoso-t

.servers/bin/virtuoso-t:
	micromamba create --yes --quiet --prefix ./.servers --channel conda-forge virtuoso-opensource

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
