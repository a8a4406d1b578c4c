PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin

.PHONY: run test lint

run: .venv/.installed
	$(BIN)/hmmx $(ARGS)

test: .venv/.installed-$(EXTRAS)
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: .venv/.installed-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-$(EXTRAS): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@ .venv/.installed
