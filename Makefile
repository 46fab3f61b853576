# Needs only Python 3.11 or later. `make run ARGS='--model local'` passes options on.
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-slow test-wheel lint bench setup constraints

run: $(VENV)/.has-app
	@$(BIN)/agentcli $(ARGS)

test: setup
	$(BIN)/pytest -n 2 $(ARGS)

# Downloads packages and a real model, and runs them.
test-slow: setup
	$(BIN)/pytest -m slow $(ARGS)

# Builds the wheel, installs it in a folder of its own, and uses it there.
test-wheel: setup
	place=$$(mktemp -d) && trap 'rm -rf "$$place"' EXIT && \
	$(BIN)/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$$place" . && \
	$(BIN)/python -m venv "$$place/venv" && \
	"$$place/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile \
		--constraint constraints.txt "$$place"/*.whl && \
	INSTALLED="$$place/venv/bin/agentcli" $(BIN)/pytest tests/installed.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict agentcli
	$(BIN)/lint-imports

# ARGS names benchmarks, three of which print tables of their own. JOBS chooses among scale's.
TABLES := cost scale soak
bench: setup
ifneq ($(filter-out $(TABLES),$(or $(ARGS),all)),)
	$(BIN)/python -m bench $(filter-out $(TABLES),$(ARGS))
endif
	$(foreach name,$(filter $(TABLES),$(or $(ARGS),$(TABLES))),$(BIN)/python -m bench.$(name) $(if $(filter scale,$(name)),$(JOBS)) &&) true

setup: $(VENV)/.has-dev

# Pins for every platform and Python version. ARGS=--upgrade moves them forward.
constraints: $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make constraints' --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "agentcli needs Python 3.11 or later. Name one: make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-app: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing agentcli into $(VENV). The first time takes a minute or two."
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.has-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing agentcli and its test tools into $(VENV)."
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.has-app
