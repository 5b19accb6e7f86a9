PYTHON ?= python3
# pyproject.toml accepts a range. This is the release that the tests and figures were run on.
TORCH ?= torch==2.13.0

BIN := .venv/bin
PLUGINS := $(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))

.PHONY: run install test lint format results

run: install
	$(BIN)/rewardlearn train

install: .venv/installed

.venv/installed: pyproject.toml $(PLUGINS:%=%/pyproject.toml)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install "$(TORCH)" -e ".[dev]" $(PLUGINS:%=-e %)
	touch $@

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

# make results WIKISQL=PATH WTQ=PATH SCAN=PATH. Without its path, a table benchmark is
# downloaded, and SCAN is left out.
results: install
	$(BIN)/python -m benchmarks.results $(if $(WIKISQL),--wikisql "$(WIKISQL)") \
		$(if $(WTQ),--wtq "$(WTQ)") $(if $(SCAN),--scan "$(SCAN)") $(OPTIONS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src $(PLUGINS:%=%/src)
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
