# Each target sets up what it needs in .venv, from the hashed lock files. Pass options as ARGS="...".

PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCK := .tools/uv/bin/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes

.PHONY: help run install test lint bench lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile

run: install ## Serve the studio with a demo project
	@$(BIN)/vnet-studio serve --demo --data .data $(ARGS)

install: .venv/runtime.stamp ## Only set up .venv/bin/vnet-studio

test: .venv/dev.stamp ## Run the tests
	$(BIN)/pytest $(ARGS)

lint: .venv/dev.stamp ## Check style, types, import layers and migrations
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/dev.stamp ## Measure speed and memory
	$(BIN)/python -m benchmarks $(ARGS)

lock: .tools/uv/bin/uv ## Write the lock files from pyproject.toml; ARGS=--upgrade takes newer versions
	$(LOCK) pyproject.toml -o requirements.txt --custom-compile-command "make lock" $(ARGS)
	$(LOCK) pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt --custom-compile-command "make lock" $(ARGS)
	printf 'editables\nhatchling\n' | $(LOCK) - -c requirements-dev.txt -o requirements-build.txt --custom-compile-command "make lock" $(ARGS)

$(BIN)/python:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Python 3.11 or later is needed. Name it with: make PYTHON=/path/to/python3.11" >&2; exit 2; }
	"$(PYTHON)" -m venv .venv || { rm -rf .venv; exit 2; }

.venv/runtime.stamp: requirements.txt requirements-build.txt pyproject.toml | $(BIN)/python
	@echo "Installing into .venv. The first time takes about a minute."
	@$(PIP) --require-hashes -r requirements.txt -r requirements-build.txt
	@$(PIP) --no-deps --no-build-isolation --editable .
	@$(BIN)/python -m compileall -q studio api worker frontend
	@touch $@

.venv/dev.stamp: requirements-dev.txt .venv/runtime.stamp
	@echo "Installing the development tools into .venv."
	@$(PIP) --require-hashes -r requirements-dev.txt
	@touch $@

.tools/uv/bin/uv:
	"$(PYTHON)" -m venv .tools/uv
	.tools/uv/bin/python -m pip install --quiet --disable-pip-version-check uv
