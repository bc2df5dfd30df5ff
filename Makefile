PYTHON ?= python3
LOWEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.14
BIN := .venv/bin
UV := .venvs/uv/bin/uv
PYTEST := pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-versions test-lowest test-newest bench

demo: .venv/.core
	$(BIN)/gpuclust demo

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/$(PYTEST)

test-versions: test-lowest test-newest

test-lowest: INTERPRETER = $(LOWEST_PYTHON)
test-lowest: RESOLUTION = lowest-direct
test-newest: INTERPRETER = $(NEWEST_PYTHON)
# NumPy is left unpinned because Numba supports a new release only some months later.
test-newest: RESOLUTION = highest --no-emit-package numpy

# Each dependency is pinned on its own (--no-deps), so one that holds another away from its bound or
# its newest release fails the install, and other versions are never tested unnoticed.
test-lowest test-newest: $(UV)
	$(UV) venv --quiet --clear --python $(INTERPRETER) .venvs/$@
	$(UV) pip compile --quiet --python .venvs/$@ --resolution $(RESOLUTION) --no-deps pyproject.toml \
		--extra anndata --extra sklearn --extra dask --extra cuda13 --output-file .venvs/$@/pins.txt
	$(UV) pip install --python .venvs/$@ --constraints .venvs/$@/pins.txt --editable ".[test]"
	.venvs/$@/bin/$(PYTEST)

bench: .venv/.test
	$(BIN)/python -m bench

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[test]"
	touch $@ .venv/.core

$(UV):
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/python -m pip install --quiet --disable-pip-version-check uv
