PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
LAYERS := graphs lenses verifiers gates core cassettes
# Many tests wait on a server or a lease, so twice as many run at once as there are cores.
JOBS ?= $(shell $(PYTHON) -c "import os; print(min(16, 2 * os.cpu_count()))")

.PHONY: demo install test lint

demo: install
	$(BIN)/rebut demo

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,temporal]'
	touch $@

# Compiled first, or with PYTHONDONTWRITEBYTECODE each process that a test starts would compile rebut anew.
test: install
	$(BIN)/python -m compileall -q orchestrator $(LAYERS)
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist worksteal --quiet

# mypy and import-linter cannot follow the folder mapping, so they get the package as it is installed.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
	cp -R orchestrator "$$stage/rebut" && cp -R $(LAYERS) "$$stage/rebut" && cp pyproject.toml "$$stage" && \
	cd "$$stage" && $(BIN)/mypy --cache-dir $(CURDIR)/.mypy_cache -p rebut && $(BIN)/lint-imports --no-cache
